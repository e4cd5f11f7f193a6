"""Nodes that could write to a file system's path, but not to the file system.

Each says whose file it read, and its path's mount point. The nodes that see one directory agree on
whose file was the first there. On node-local storage, each says `-` instead.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from shakedown.job.health.answers import Fault

_LOCAL, _ROOT = "-", "/"
_UNMOUNTED = "not mounted: the path is on the root file system"


def faults(details: Mapping[str, str], network_type: str) -> Iterator[Fault]:
    views: dict[str, set[str]] = defaultdict(set)
    mount_points = {}
    for node, detail in details.items():
        first, _, mount_points[node] = detail.partition(" ")
        views[first].add(node)
    on_root = {node for node, point in mount_points.items() if point == _ROOT}
    if _LOCAL in views:
        if 0 < len(on_root) <= len(details) / 2:
            yield on_root, f"{_UNMOUNTED}, unlike its peers'"
    elif len(details) == 1:
        if on_root and network_type:
            yield on_root, f"{_UNMOUNTED}, but the submitting host has it on {network_type}"
    elif len(views) > 1:
        yield from _outside_the_true_view(list(views.values()), mount_points)


def _outside_the_true_view(
    views: list[set[str]], mount_points: Mapping[str, str]
) -> Iterator[Fault]:
    """That is the one of most nodes, and then of the innermost mount. If two tie, neither is."""

    def depth(nodes: set[str]) -> int:
        return max(len(mount_points[node]) for node in nodes)

    def weight(nodes: set[str]) -> tuple[int, int]:
        return len(nodes), depth(nodes)

    best, *others = sorted(views, key=weight, reverse=True)
    innermost = max(map(depth, views))
    for nodes in others if weight(best) > weight(others[0]) else views:
        if depth(nodes) < max(innermost, len(_ROOT) + 1):
            yield nodes, "not mounted: what it writes there stays on the file system beneath"
        else:
            yield nodes, "it does not see the files that other nodes wrote"
