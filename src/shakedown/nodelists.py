"""Lists of nodes as Slurm writes them: `n[1-4],n7`."""

from collections.abc import Iterable

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

from shakedown.errors import InputError


def _parse(nodelist: str) -> NodeSet:
    try:
        return NodeSet(nodelist or None, resolver=RESOLVER_NOGROUP)
    except NodeSetException as error:
        raise InputError(f"{nodelist!r} is not a list of nodes; write it as n[1-4],n7") from error


def expand(nodelist: str) -> tuple[str, ...]:
    # Parsing is slow, and most lists are one plain name.
    return (nodelist,) if nodelist.isalnum() else tuple(_parse(nodelist))


def fold(nodelists: Iterable[str]) -> str:
    nodes = _parse(",".join(set(filter(None, nodelists))))
    # Older versions of Slurm take a range only at the end of a name.
    nodes.fold_axis = [-1]
    return str(nodes)
