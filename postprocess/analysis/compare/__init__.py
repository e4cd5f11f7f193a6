"""From a labelled table to a verdict on every series.

`comparator` turns two sides into `evidence`, `verdicts` decides, `advice` says what to do next,
`caveats` checks the sides themselves, and `rows` and `comparison` put that together.
"""
