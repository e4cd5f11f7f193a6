"""Withdrawing and relabelling: small files that give some runs a new label or state."""

import json
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from shakedown.postprocess.model.stored import RunKey, RunState
from shakedown.postprocess.store import files


def _in_order(root: Path) -> list[dict[str, Any]]:
    # By number before time: the clocks of two login nodes may disagree.
    amendments = (json.loads(files.read(file)) for file in files.listing(root / "amendments"))
    return sorted(amendments, key=lambda amendment: (amendment["number"], amendment["time"]))


def read(root: Path) -> dict[RunKey, RunState]:
    """The present state of each run that was ever amended."""
    return {
        RunKey(**change["stored"]): RunState(**change["now"])
        for amendment in _in_order(root)
        for change in amendment["changes"]
    }


def write(root: Path, changes: dict[RunKey, RunState]) -> None:
    amendment = {
        "number": 1 + max((earlier["number"] for earlier in _in_order(root)), default=0),
        "time": datetime.now(timezone.utc).isoformat(timespec="microseconds"),
        "changes": [{"stored": asdict(key), "now": asdict(now)} for key, now in changes.items()],
    }
    files.write(root / "amendments", json.dumps(amendment, indent=1).encode(), "json")
