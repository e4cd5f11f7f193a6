"""The losses that no longer raise an alarm: a small file for each time that someone said so."""

import json
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from shakedown.postprocess.model.stored import AcknowledgedLoss
from shakedown.postprocess.model.table import SERIES
from shakedown.postprocess.store import files


def read(root: Path) -> list[AcknowledgedLoss]:
    """Oldest first."""
    stored = (json.loads(files.read(file)) for file in files.listing(root / "acknowledgements"))
    return [
        AcknowledgedLoss(
            series=tuple(loss[column] for column in SERIES),
            kind=loss["kind"],
            time=loss["time"],
            level=loss["level"],
            reason=entry["reason"],
        )
        for entry in sorted(stored, key=lambda entry: entry["time"])
        for loss in entry["losses"]
    ]


def write(root: Path, losses: Sequence[AcknowledgedLoss]) -> None:
    """They share one reason."""
    described = [
        dict(
            zip(SERIES, loss.series, strict=True), kind=loss.kind, time=loss.time, level=loss.level
        )
        for loss in losses
    ]
    now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
    content = json.dumps({"time": now, "reason": losses[0].reason, "losses": described}, indent=1)
    files.write(root / "acknowledgements", content.encode(), "json")
