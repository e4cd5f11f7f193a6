"""The report that `dd` prints on stderr, for the probes that it drives."""

from shakedown.errors import BadOutput
from shakedown.parsers._reading import NUMBER, Reading, number, refuse, require
from shakedown.record import Figure


def parse_dd(text: str, calls_per_block: int, unit: str) -> Reading:
    refuse(r"^\S*dd: .*", text)
    blocks = int(require(r"^(\d+)\+0 records out", text, "count of full records from dd")[1])
    report = require(
        rf"^(\d+) bytes .*?(?:copied,|transferred in) ({NUMBER}) s", text, "timing line from dd"
    )
    seconds = number(report[2])
    if seconds <= 0:
        raise BadOutput("dd finished too fast to time")
    return Reading(
        [
            Figure("rate", calls_per_block * blocks / seconds, unit, "higher"),
            Figure("blocks", blocks),
            Figure("bytes", int(report[1]), "B"),
        ]
    )
