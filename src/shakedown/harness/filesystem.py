"""Which file system a folder is on."""

import re
from pathlib import Path


def filesystem_type(folder: str | Path, mounts: Path = Path("/proc/mounts")) -> str:
    """The type of the innermost mount that holds the folder, such as `lustre`."""
    if not mounts.exists():
        return "unknown"
    types = {}
    for line in mounts.read_text(errors="replace").splitlines():
        _, point, kind, *_ = line.split()
        types[Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point))] = kind
    path = Path(folder).resolve()
    return next((types[place] for place in (path, *path.parents) if place in types), "unknown")
