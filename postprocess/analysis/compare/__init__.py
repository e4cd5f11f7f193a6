"""From a labelled table to a verdict on every series.

`evidence` compares two sides, `verdicts` decides, `advice` says what to do next, and `rows` and
`comparison` put that together.
"""
