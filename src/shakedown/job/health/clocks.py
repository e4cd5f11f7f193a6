"""Nodes whose clocks are off."""

import re
from collections.abc import Iterator, Mapping
from statistics import median_high, median_low

from shakedown.job.health.answers import Fault

_TOLERANCE_SECONDS = 1


def faults(readings: Mapping[str, str], start: float, launch_seconds: float) -> Iterator[Fault]:
    """The nodes read their clocks at some time during the launch, which began at `start`."""
    times = {}
    for node, reading in readings.items():
        # A `date` without %N leaves a letter where the nanoseconds would be.
        if number := re.match(r"\d+(\.\d+)?", reading):
            times[node] = float(number[0])
        else:
            yield {node}, "its clock cannot be read"
    if not times:
        return
    # Between two halves, the clock of the job's script decides.
    middles = median_low(times.values()), median_high(times.values())
    median = min(middles, key=lambda time: abs(time - start))
    for node, time in times.items():
        if abs(time - median) > launch_seconds + _TOLERANCE_SECONDS:
            side = "ahead of" if time > median else "behind"
            yield {node}, f"its clock is {abs(time - median):,.0f} s {side} its peers'"
