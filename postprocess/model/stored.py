"""What the store knows besides rows: where each run stands, and which losses are accepted."""

from dataclasses import dataclass

from shakedown.postprocess.model.table import Results


@dataclass(frozen=True)
class RunKey:
    #: The label that the run was stored under, which never changes.
    label: str
    run: str


@dataclass(frozen=True)
class RunState:
    label: str
    withdrawn: bool = False
    reason: str = ""


@dataclass(frozen=True)
class StoredRun:
    """What one run measured under one label."""

    key: RunKey
    state: RunState
    results: Results


@dataclass(frozen=True)
class AcknowledgedLoss:
    """A loss in the history that someone has accepted, so that it raises no alarm."""

    #: The values of the table's `SERIES` columns.
    series: tuple[object, ...]
    #: A change's kind; `failure` for a test that began to fail every trial, `failure-rate`,
    #: `stopped`, or `run` for one bad run.
    kind: str
    time: str
    #: What the series had come to; None for a failure or a stop.
    level: float | None
    reason: str
