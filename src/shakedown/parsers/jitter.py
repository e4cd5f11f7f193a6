"""The `jitter` probe: fixed work between barriers, against the best that any rank did."""

from shakedown.parsers._probe import reports
from shakedown.parsers._reading import Reading
from shakedown.record import Figure


def parse(text: str) -> Reading:
    names = ("ranks", "rounds", "wrong", "seconds", "best_round")
    ranks, rounds, wrong, seconds, best = reports("jitter", text, *names)[-1]
    return Reading(
        [
            Figure("time", seconds, "s", "lower"),
            # A factor, not a percentage, whose ratio would be large where there is little noise.
            Figure("slowdown", seconds / (rounds * best or 1), "ratio", "lower"),
            Figure("ranks", ranks),
            Figure("rounds", rounds),
            Figure("wrong", wrong),
        ]
    )
