"""Which file system a directory is on."""

import os
import re
from pathlib import Path

PARALLEL = ("lustre", "gpfs", "beegfs", "panfs", "wekafs", "ceph")


def mounted(mounts: Path) -> dict[Path, str]:
    """The type of the file system at each mount point."""
    types = {}
    for line in mounts.read_text(errors="replace").splitlines() if mounts.exists() else []:
        _, point, kind, *_ = line.split()
        types[Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point))] = kind
    return types


def filesystem_type(directory: str | Path, mounts: Path = Path("/proc/mounts")) -> str:
    """The type of the innermost mount that holds the directory, such as `lustre`."""
    return _innermost_type(Path(directory).resolve(), mounts)


def _innermost_type(path: Path, mounts: Path) -> str:
    types = mounted(mounts)
    return next((types[place] for place in (path, *path.parents) if place in types), "unknown")


def network_type(path: str, mounts: Path = Path("/proc/mounts")) -> str:
    """The type of the network file system that holds a site's path here; empty if none does.

    It goes by the path's spelling alone, since a look at a mount that hangs would hang too.
    """
    kind = _innermost_type(Path(os.path.expandvars(path)), mounts)
    return kind if kind in (*PARALLEL, "nfs", "nfs4") else ""
