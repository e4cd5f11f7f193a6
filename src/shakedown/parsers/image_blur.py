"""The `image-blur` probe: a report from each worker, of which the slowest counts."""

from shakedown.errors import BadOutput
from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading
from shakedown.record import Figure


def parse(text: str) -> Reading:
    workers = reports("image-blur", text, "workers", "error", "seconds")
    if len(workers) != workers[0][0]:
        raise BadOutput(f"{len(workers)} of {workers[0][0]:.0f} workers reported")
    # Figure refuses an error that is not a number, which max could pass over.
    error = max(Figure("error", error).value for _, error, _ in workers)
    slowest = max(seconds for _, _, seconds in workers)
    return Reading([Figure("time", slowest, "s", "lower"), Figure("error", error)])
