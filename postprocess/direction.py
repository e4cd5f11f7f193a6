"""Which way is better, where the source does not say: from the unit, else from the name."""

import re

# Seconds in each unit of time.
_TIME_UNITS = {
    **dict.fromkeys(["fs", "femtosecond"], 1e-15),
    **dict.fromkeys(["ps", "picosecond"], 1e-12),
    **dict.fromkeys(["ns", "nsec", "nanosecond"], 1e-9),
    **dict.fromkeys(["us", "µs", "μs", "usec", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
}
_RATE_UNIT = re.compile(r"[kmgtpe]?i?(flops?|iops|ops|bps|ups?|teps|fps|mips)")
_HARM = re.compile(r"\b(error|failure|fault|miss|misse|retry|retrie|retransmit|drop|stall)s?\b")
_HIGHER = re.compile(
    r"\b(bandwidth|bw|throughput|rate|performance|efficiency|speedup|[kmgtp]?flops|iops|fom)\b"
)
_LOWER = re.compile(r"\b((wall|run|cpu)?time|latency|lat|elapsed|duration|overhead|jitter)\b")


def _seconds(unit: str) -> float | None:
    unit = unit.strip()
    return _TIME_UNITS.get(unit) or (len(unit) > 3 and _TIME_UNITS.get(unit.rstrip("s"))) or None


def _from_name(words: str) -> str:
    higher, lower = bool(_HIGHER.search(words)), bool(_LOWER.search(words))
    return "" if higher == lower else "higher" if higher else "lower"


def infer_better(metric: str, unit: str) -> str:
    """`higher`, `lower`, or empty where neither unit nor name decides it."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", metric)
    words = re.sub(r"[\W_]+", " ", spaced).lower()
    top, *below = re.split(r"/|[ _]per[ _]", unit.strip().lower())
    if _HARM.search(f"{words} {top}"):
        return "lower"
    time_above = _seconds(top)
    time_below = next(filter(None, map(_seconds, below)), None)
    if time_above and time_below:
        # Simulated time is the shorter of the two, as in ns/day and hours/ns.
        by_size = (
            "" if time_above == time_below else "higher" if time_above < time_below else "lower"
        )
        return _from_name(words) or by_size
    if time_below or _RATE_UNIT.fullmatch(top):
        return "higher"
    return "lower" if time_above else _from_name(words)
