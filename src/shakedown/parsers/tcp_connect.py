"""The `tcp-connect` probe."""

from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading
from shakedown.record import Figure


def parse(text: str) -> Reading:
    connections, seconds = reports("tcp-connect", text, "connections", "seconds")[-1]
    return Reading([Figure("time", seconds, "s", "lower"), Figure("connections", connections)])
