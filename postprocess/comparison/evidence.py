"""What two sides show about each series, before any verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import fisher_exact

from shakedown.errors import InputError
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.comparison.sides import Side, TestKey, Trials
from shakedown.postprocess.stats import methods
from shakedown.postprocess.stats.shifts import Shift


@dataclass(frozen=True)
class Evidence:
    test: TestKey
    metric: str
    candidate: str
    unit: str
    better: str
    base: Trials
    new: Trials
    #: The trials that show the test to be broken, if it is: this series' or a sibling's.
    breakage: Trials | None
    shift: Shift | None
    #: How many pairs the shift rests on; 0 if it rests on all trials, unpaired.
    pairs: int


def weigh(base: Side, new: Side, rules: Rules) -> Iterator[Evidence]:
    for test in {**base.tests, **new.tests}:
        named = [m for m in {**base.tests.get(test, {}), **new.tests.get(test, {})} if m]
        series = {m: (base.trials(test, m), new.trials(test, m)) for m in named or [""]}
        breakage = next((b for a, b in series.values() if _broke(a, b, rules.alpha)), None)
        for metric, (before, after) in series.items():
            if len(units := before.units | after.units) > 1:
                raise InputError(
                    f"{test}: {metric} is in {' and in '.join(sorted(units))}; convert one, "
                    "or leave the series out with --test or --metric"
                )
            unit = next(iter(units), "")
            better = rules.direction(metric, unit, {*before.ways, *after.ways}) if metric else ""
            shift, pairs = _estimate(before, after, better, rules)
            yield Evidence(
                test, metric, new.label, unit, better, before, after, breakage, shift, pairs
            )


def _broke(base: Trials, new: Trials, alpha: float) -> bool:
    """It now fails every trial, or clearly more of them, and was not failing them all before."""
    if not new.failures or (base.failures and not base.passed):
        return False
    counts = [[len(new.failures), new.passed], [len(base.failures), base.passed]]
    return not new.passed or bool(fisher_exact(counts, alternative="greater").pvalue <= alpha)


def _estimate(base: Trials, new: Trials, better: str, rules: Rules) -> tuple[Shift | None, int]:
    before, after = base.sample, new.sample
    if not before.size or not after.size:
        return None, 0
    if rules.method == "welch":
        return methods.welch(before, after, rules.alpha), 0
    if rules.method == "best":
        if before.summaries or after.summaries or not better:
            return None, 0
        return methods.best(before, after, rules.alpha, highest=better == "higher"), 0

    shared = [key for key in base.pairs if key in new.pairs]
    # A few pairs must not displace many trials that were not paired.
    if len(shared) >= max(2, min(before.size, after.size) / 2):
        first, second = (np.array([side.pairs[key] for key in shared]) for side in (base, new))
        return methods.paired(first, second, rules.alpha), len(shared)
    return methods.robust(before, after, rules.alpha), 0
