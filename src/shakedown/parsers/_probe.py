"""The report of a probe of our own: one line, `PROBE: name=value name=value ... done`."""

import re

from shakedown.errors import BadOutput
from shakedown.parsers._reading import NUMBER, number, refuse


def reports(probe: str, text: str, *names: str) -> list[list[float]]:
    """The named values of each report in the text, of which there is at least one."""
    refuse(rf"^{probe}: error: .*", text)
    fields = " ".join(f"{name}=({NUMBER})" for name in names)
    matches = re.finditer(rf"{probe}: {fields} done", text)
    if values := [[number(cell) for cell in report.groups()] for report in matches]:
        return values
    raise BadOutput(f"no report from {probe} in the output")
