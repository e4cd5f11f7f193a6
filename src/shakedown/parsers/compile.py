"""The `compile` probe: what the program that it built prints. The harness times the build."""

from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading
from shakedown.record import Figure


def parse(text: str) -> Reading:
    files, total = reports("compile", text, "files", "sum")[-1]
    return Reading([Figure("files", files), Figure("sum", total)])
