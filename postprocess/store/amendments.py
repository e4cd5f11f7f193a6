"""Withdrawing and relabelling: small files that say where some runs now stand."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from shakedown.postprocess.store import files


@dataclass(frozen=True)
class RunKey:
    #: The label that the run was stored under, which never changes.
    label: str
    run: str


@dataclass(frozen=True)
class Standing:
    label: str
    withdrawn: bool = False
    reason: str = ""


def _in_order(root: Path) -> list[dict[str, Any]]:
    # By number before time: the clocks of two login nodes may disagree.
    amendments = (json.loads(files.read(file)) for file in files.listing(root / "amendments"))
    return sorted(amendments, key=lambda amendment: (amendment["number"], amendment["time"]))


def read(root: Path) -> dict[RunKey, Standing]:
    """The latest word on each run that was ever amended."""
    return {
        RunKey(**change["stored"]): Standing(**change["now"])
        for amendment in _in_order(root)
        for change in amendment["changes"]
    }


def write(root: Path, changes: dict[RunKey, Standing]) -> None:
    amendment = {
        "number": 1 + max((earlier["number"] for earlier in _in_order(root)), default=0),
        "time": datetime.now(timezone.utc).isoformat(timespec="microseconds"),
        "changes": [{"stored": asdict(key), "now": asdict(now)} for key, now in changes.items()],
    }
    files.write(root / "amendments", json.dumps(amendment, indent=1).encode(), "json")
