"""Statistics: functions from arrays to small frozen dataclasses (docs/verdicts.md).

Each works on all series at once: an array has an element, or a row, for each. A figure that is
unknown is NaN, so callers silence NumPy's warnings about them.
"""
