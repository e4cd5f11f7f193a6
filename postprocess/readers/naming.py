"""A test's name, place and size, from the many ways in which ReFrame writes them."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from shakedown.errors import InputError
from shakedown.nodelists import count_nodes
from shakedown.testname import from_reframe

#: The end of `info`: `@system:partition+environ`, or before 3.10 `on system:partition using env`.
INFO_END = r" (?:@|on )([^\s:|,]+):([^\s+|,]+)(?:(?:\+| using )(\S*))?"

_INFO = re.compile(f"(.*){INFO_END}", re.DOTALL)


class Identity(NamedTuple):
    test: str = ""
    system: str = ""
    partition: str = ""
    environ: str = ""


def from_info(info: str) -> Identity:
    if match := _INFO.fullmatch(info.strip()):
        return Identity(from_reframe(match[1]), match[2], match[3], match[4] or "")
    return Identity(from_reframe(info))


def from_path(file: Path, root: Path) -> Identity:
    """For a log that says none of this: it lies at `perflogs/SYSTEM/PARTITION/TEST.log`.

    A hash in its name stays, since nothing else tells that file's variant from the others.
    """
    directories = list(file.absolute().parent.parts)
    if "perflogs" in directories:
        directories = directories[len(directories) - directories[::-1].index("perflogs") :]
    else:
        directories = list(file.relative_to(root).parts[:-1])
    test = re.sub(r"(\.(log|txt|h\d+|gz))+$", "", file.name) or file.name
    names = (test, "".join(directories[:1]), "/".join(directories[1:]))
    return Identity(*(name.encode(errors="backslashreplace").decode() for name in names))


def nodes_listed(nodelist: str) -> float:
    """How many nodes a list such as `n1,n2` or `n[01-04]` names; NaN if none."""
    try:
        return count_nodes(nodelist) or math.nan
    except InputError:
        return math.nan


def whole_number(cell: str) -> float:
    """From `4` or `num_tasks=4`; NaN from anything else."""
    match = re.fullmatch(r"(?:\w+=)?(-?\d{1,9})", cell.strip())
    return int(match[1]) if match else math.nan


def nodes_stated(cell: str) -> float:
    """From a site's own cell, or from tags such as `small,num_nodes=4`."""
    match = re.search(r"(?:^|\bnum_nodes=)([1-9]\d{0,8})(?:,|$)", cell.strip())
    return int(match[1]) if match else math.nan


def nodes_tagged(tags: str) -> float:
    return nodes_stated(tags[tags.index("num_nodes=") :]) if "num_nodes=" in tags else math.nan
