"""simul, which tests POSIX conformance and has no figure of its own."""

import re

from shakedown.parsers._reading import Reading, refuse, require
from shakedown.record import Figure


def parse(text: str) -> Reading:
    refuse(r"^.*FAILED in .*", text)
    require(r"All tests passed!", text, "'All tests passed!' line")
    ranks = require(r"^Simul is running with (\d+) process", text, "count of processes")
    tests = set(re.findall(r"Running test #(\d+)", text))
    return Reading([Figure("ranks", int(ranks[1])), Figure("tests", len(tests))])
