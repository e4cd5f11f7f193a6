"""A scheduler's queues and their nodes, from its own reports."""

import re
from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class NodeShape:
    cpus: int
    threads_per_core: int = 1
    sockets: int = 1
    memory_gib: int = 0
    gpus: int = 0
    knl: bool = False


@dataclass(frozen=True)
class Queue:
    name: str
    nodes: dict[str, NodeShape]
    max_minutes: int = 0

    @property
    def shape(self) -> NodeShape:
        """One that every node can hold: the commonest of those with the fewest CPUs."""
        counts = Counter(self.nodes.values())
        return min(counts, key=lambda shape: (shape.cpus, -counts[shape]))


PBS_USABLE_NODES = "pbsnodes -a | grep -E '^ +state = ' | grep -cvE 'down|offline|unknown'"
SINFO_FORMAT = "%P|%N|%a|%c|%X|%Z|%m|%l|%G|%f"


def from_sinfo(report: str) -> list[Queue]:
    """From `sinfo -N` in SINFO_FORMAT; the default partition first."""
    queues: dict[str, Queue] = {}
    for line in sorted(report.splitlines(), key=lambda line: "*|" not in line):
        name, node, state, cpus, sockets, threads, memory, limit, gres, features = line.split(
            "|", 9
        )
        if state == "up" and cpus.isdigit() and int(cpus):
            gpus = sum(map(int, re.findall(r"(?:^|,)gpu(?::[^:,(]+)?:(\d+)", gres)))
            knl = "knl" in features.lower().split(",")
            shape = NodeShape(int(cpus), int(threads), int(sockets), int(memory) // 1024, gpus, knl)
            queue = queues.setdefault(name, Queue(name.removesuffix("*"), {}, _minutes(limit)))
            queue.nodes[node] = shape
    return list(queues.values())


def _minutes(limit: str) -> int:
    """From [DAYS-][HOURS:]MINUTES:SECONDS; 0 for no limit."""
    parts = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)
    days, hours, minutes = map(int, parts.groups("0")) if parts else (0, 0, 0)
    return (24 * days + hours) * 60 + minutes


def from_pbsnodes(report: str) -> list[Queue]:
    """From `pbsnodes -a`, of PBS Pro or Torque. Nodes tied to no queue serve the default one."""
    queues: dict[str, Queue] = {}
    for node, block in re.findall(r"(?m)^(\S+)\n((?:[ \t]+.*\n?)+)", report):
        fields = dict(re.findall(r"(?m)^\s+(?:resources_available\.)?(\S+) = (.*)", block))
        cpus = int(fields.get("ncpus") or fields.get("np") or 0)
        memory = re.search(r"(?:resources_available\.mem = |physmem=)(\d+)([kmgt])b", block)
        gibibytes = int(memory[1]) * 1024 ** "kmgt".index(memory[2]) // 2**20 if memory else 0
        gpus = int(fields.get("ngpus") or fields.get("gpus") or 0)
        if cpus:
            name = fields.get("queue", "")
            queue = queues.setdefault(name, Queue(name, {}))
            queue.nodes[node] = NodeShape(cpus, memory_gib=gibibytes, gpus=gpus)
    return list(queues.values())


def distinct(queues: list[Queue]) -> list[Queue]:
    """Without those that only offer an earlier one's nodes again, as a debug queue does."""
    kept: list[Queue] = []
    for queue in queues:
        if not any(queue.nodes.keys() <= other.nodes.keys() for other in kept):
            kept.append(queue)
    return kept
