"""Nodes that could write to a file system's path, but not to the file system.

Each says whose file it read, and its path's mount point. The nodes that see one directory agree on
whose file was the first there. On node-local storage, each says `-` instead.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from shakedown.job.health.answers import Fault

_LOCAL, _ROOT = "-", "/"


def faults(details: Mapping[str, str], network_type: str) -> Iterator[Fault]:
    views: dict[str, set[str]] = defaultdict(set)
    on_root = set()
    for node, detail in details.items():
        first, _, mount_point = detail.partition(" ")
        views[first].add(node)
        if mount_point == _ROOT:
            on_root.add(node)
    unmounted = "not mounted: the path is on the root file system"
    if _LOCAL in views:
        if 0 < len(on_root) <= len(details) / 2:
            yield on_root, f"{unmounted}, unlike its peers'"
    elif len(details) == 1:
        if on_root and network_type:
            yield on_root, f"{unmounted}, and on {network_type} on the submitting host"
    elif len(views) > 1:
        odd = details.keys() - _true_view(list(views.values()), on_root)
        if odd & on_root:
            yield odd & on_root, f"{unmounted}, and other nodes' files are not there"
        if odd - on_root:
            yield odd - on_root, "it does not see the files that other nodes wrote"


def _true_view(views: list[set[str]], on_root: set[str]) -> set[str]:
    """Empty if there is no telling which nodes have the right directory."""

    def weight(nodes: set[str]) -> tuple[int, int]:
        return len(nodes), len(nodes - on_root)

    best, second, *_ = sorted(views, key=weight, reverse=True)
    return best if weight(best) > weight(second) else set()
