"""Statistics: functions from arrays to small frozen dataclasses (docs/verdicts.md)."""
