"""A test's name, place and size, from the many ways in which ReFrame writes them."""

import math
import re
from pathlib import Path
from typing import NamedTuple

#: The end of `info`: `@system:partition+environ`, or before 3.10 `on system:partition using env`.
INFO_END = r" (?:@|on )([^\s:|,]+):([^\s+|,]+)(?:(?:\+| using )(\S*))?"

# What --repeat and --distribute add, and the hash: none of them changes the work.
_NOT_THE_WORK = re.compile(r" %[.$](?:repeat_no|part|nid)=\S*| /[0-9a-f]{8}$")
_INFO = re.compile(f"(.*){INFO_END}", re.DOTALL)


class Identity(NamedTuple):
    test: str = ""
    system: str = ""
    partition: str = ""
    environ: str = ""


def test_name(name: str) -> str:
    return _NOT_THE_WORK.sub("", name.strip()).strip()


def from_info(info: str) -> Identity:
    if match := _INFO.fullmatch(info.strip()):
        return Identity(test_name(match[1]), match[2], match[3], match[4] or "")
    return Identity(test_name(info))


def from_path(file: Path, root: Path) -> Identity:
    """For a log that says none of this: it lies at `perflogs/SYSTEM/PARTITION/TEST.log`.

    A hash in its name stays, since nothing else tells that file's variant from the others.
    """
    folders = list(file.absolute().parent.parts)
    if "perflogs" in folders:
        folders = folders[len(folders) - folders[::-1].index("perflogs") :]
    else:
        folders = list(file.relative_to(root).parts[:-1])
    test = re.sub(r"(\.(log|txt|h\d+|gz))+$", "", file.name) or file.name
    names = (test, "".join(folders[:1]), "/".join(folders[1:]))
    return Identity(*(name.encode(errors="backslashreplace").decode() for name in names))


def nodes_listed(nodelist: str) -> float:
    """How many nodes a list such as `n1,n2` or `n[01-04]` names; NaN if none."""
    if "[" not in nodelist:
        return nodelist.count(",") + 1 if nodelist else math.nan
    total = 0
    for name in re.findall(r"(?:[^,\s\[]|\[[^\[\]]*\])+", nodelist):
        total += math.prod(map(_range_size, re.findall(r"\[([^\[\]]*)\]", name)[:4]))
    return total if 0 < total < 2**31 else math.nan


def _range_size(text: str) -> int:
    spans = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    return sum(int(last or first) - int(first) + 1 for first, last in spans) or 1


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
