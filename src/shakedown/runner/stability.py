"""`run --duration`: the mix again and again, as many jobs at once as the machine holds."""

import math
import time
from collections import Counter
from dataclasses import dataclass, replace

from rich.console import Console

from shakedown.causes import kind_of
from shakedown.runner.measure import Run
from shakedown.terminal import plain, print_table

#: The machine drains at the end of a round, so a round fills it several times over.
_FILLS_A_ROUND = 4


@dataclass(frozen=True)
class Stability:
    """Its fields are JSON keys: never rename one."""

    seconds: float
    rounds: int
    #: The share of the usable nodes' time that jobs were at work.
    load_pct: float | None
    trials: int
    pass_rate_pct: float | None
    failures_by_cause: dict[str, int]


def keep_loaded(run: Run, seconds: float) -> Stability:
    plans, outcome = [job.plan for job in run.runnable], run.outcome
    usable = sum({plan.partition: plan.usable_nodes for plan in plans}.values())
    copies = 1
    if not any(plan.local for plan in plans):
        run.request = replace(run.request, together=True)
        copies = max(1, math.ceil(_FILLS_A_ROUND * usable / sum(plan.nodes for plan in plans)))
    start, rounds = time.monotonic(), 0
    while time.monotonic() < start + seconds and not outcome.troubles:
        earlier = len(outcome.allocations)
        run.round([job.wanted for job in run.runnable] * copies, start + seconds)
        rounds += 1
        began = (
            t.exit_code is not None for each in outcome.allocations[earlier:] for t in each.trials
        )
        if time.monotonic() < start + seconds and not outcome.troubles and not any(began):
            outcome.troubles.append("no job of a round started, so the stability run ends early")

    spent = min(time.monotonic() - start, seconds)
    trials = [trial for each in outcome.allocations for trial in each.trials]
    if not trials and not outcome.troubles:
        outcome.troubles.append("no trial finished in that time; give a longer --duration")
    causes = Counter(kind_of(trial.failure) for trial in trials if trial.failure)
    return Stability(
        seconds=spent,
        rounds=rounds,
        load_pct=100 * 3600 * outcome.node_hours / (usable * spent) if usable else None,
        trials=len(trials),
        pass_rate_pct=100 * (1 - causes.total() / len(trials)) if trials else None,
        failures_by_cause=dict(causes.most_common()),
    )


def show(stability: Stability, console: Console) -> None:
    # Rounded down: one failure in a million is not 100%.
    rate = math.floor(100 * (stability.pass_rate_pct or 0)) / 100
    line = f"Stability: {rate:g}% of {stability.trials:,} trials passed"
    line += f" in {stability.seconds / 60:,.1f} minutes"
    line += "" if stability.load_pct is None else f", with the nodes {stability.load_pct:.0f}% busy"
    console.print(plain(f"{line}.", "bold"))
    if rows := [[f"{n:,}", cause] for cause, n in stability.failures_by_cause.items()]:
        print_table(console, ["failed", "cause"], rows, {"cause"}, right={"failed"})
