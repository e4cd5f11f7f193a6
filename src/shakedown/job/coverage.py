"""How many nodes a health check takes."""

from collections.abc import Sequence

from shakedown.job.layout import NodePool, Scale
from shakedown.nodelists import fold
from shakedown.text import count


def nodes_to_cover(scales: Sequence[Scale], pool: NodePool, max_nodes: int, partition: str) -> int:
    """The largest of the sizes, or as much of it as a job can have. `max_nodes` is 0 for any."""
    if pool.usable is None:
        wanted = [scale.nodes(partition, None) for scale in scales if not scale.is_share]
    else:
        usable = max(1, pool.usable)
        wanted = [min(usable, s.nodes(partition, usable if s.is_share else None)) for s in scales]
    largest = max(wanted, default=1)
    return min(largest, max_nodes or largest)


def shortfall(nodes: int, pool: NodePool, max_nodes: int, partition: str) -> str:
    """A warning, unless those are all of the partition's nodes."""
    if pool.total is None:
        return (
            f"the health checks cover {count(nodes, 'node')} of {partition}, whose size is not "
            "known; set extras['shakedown']['nodes'] in its configuration"
        )
    if nodes >= pool.total:
        return ""
    notes = [f"the health checks cover {nodes:,} of the {count(pool.total, 'node')} of {partition}"]
    if nodes < (pool.usable or 0):
        option = " --each-node" if nodes == max_nodes else ""
        notes.append(f"`--suite health{option}` covers every usable node")
    for names, state in ((pool.unusable, "down or drained"), (pool.reserved, "reserved")):
        if names:
            notes.append(f"{state}: {fold(names)}")
    return "; ".join(notes)
