"""The `stage` probe."""

from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading
from shakedown.record import Figure


def parse(text: str) -> Reading:
    names = ("mebibytes", "in_seconds", "out_seconds")
    mebibytes, *seconds = reports("stage", text, *names)[-1]
    rates = [
        Figure(name, mebibytes / max(taken, 1e-9), "MiB/s", "higher")
        for name, taken in zip(("stage_in", "stage_out"), seconds, strict=True)
    ]
    return Reading([*rates, Figure("mebibytes", mebibytes, "MiB")])
