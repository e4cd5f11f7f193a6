"""The `tcp-connect` probe."""

from shakedown.parsers._probe import reports
from shakedown.reading import Figure, Reading


def parse(text: str) -> Reading:
    connections, seconds = reports("tcp-connect", text, "connections", "seconds")[-1]
    return Reading([Figure("time", seconds, "s", "lower"), Figure("connections", connections)])
