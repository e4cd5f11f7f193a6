"""One HTML file, from the answer down to the evidence (docs/report.md).

`contents` gathers what is known, the modules of `figures` draw it, and `page` lays it out.
"""
