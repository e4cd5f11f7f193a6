"""ReFrame's perflogs, of every generation and site (docs/sources.md).

A file is a series of sections, each with one layout: `layout` reads that from a header and
`headerless` from a line. A `section` gives its lines to `columnar`, and those that do not fit
to `repair`.
"""
