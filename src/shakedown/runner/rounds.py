"""Spreading each test's trials over several allocations, to measure run-to-run variation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from shakedown.job.spec import JobSpec, trials_by_round

#: The fewest in which one odd allocation can be told from the others.
DEFAULT_ROUNDS = 3


def divide(jobs: Sequence[JobSpec], rounds: int) -> list[JobSpec]:
    """Each job as up to so many shorter ones, with its trials numbered through."""
    parts = []
    for job in jobs:
        first_trial = job.first_trial
        for trials in trials_by_round(job.trials, rounds):
            parts.append(replace(job, trials=trials, first_trial=first_trial))
            first_trial += trials
    return parts


def by_round(parts: Sequence[JobSpec]) -> list[list[JobSpec]]:
    """Every test's first part, then every test's second, so that other tests run in between."""
    rounds: dict[int, list[JobSpec]] = defaultdict(list)
    round_of: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    for part in parts:
        known = round_of[part.key, part.nodelist]
        rounds[known.setdefault(part.first_trial, len(known))].append(part)
    return list(rounds.values())
