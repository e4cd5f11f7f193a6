"""What ReFrame and the scheduler know of a partition: its nodes' shape, and which are usable."""

import subprocess
from dataclasses import dataclass, replace
from typing import Any

from reframe.core import runtime
from reframe.core.exceptions import ReframeError, SpawnedProcessError

from shakedown.errors import InputError
from shakedown.harness.layout import CannotRun, Node
from shakedown.harness.site import Site, read_site
from shakedown.nodelists import expand
from shakedown.text import count


@dataclass(frozen=True)
class Pool:
    """The nodes that a job could get now. None stands for not known."""

    usable: int | None
    total: int | None
    #: The usable nodes' names, where the scheduler or the user gave them.
    names: tuple[str, ...] = ()
    #: Those that are down or drained.
    unusable: tuple[str, ...] = ()


def site_of(partition: Any, environ: Any = None) -> Site:
    """The partition's facts, with the software that a programming environment names for itself."""
    site = read_site(partition.fullname, partition.extras, partition.features)
    return replace(site, software=site.software | own_software(environ)) if environ else site


def own_software(environ: Any) -> dict[str, Any]:
    own = read_site(f"environment {environ.name}", environ.extras)
    if own != Site(software=own.software):
        raise InputError(
            f"environment {environ.name}: extras['shakedown'] takes only 'software' here; "
            "move the rest to the partition"
        )
    return own.software


def environs_with_software() -> list[str]:
    """Each partition's first environment, and any that names software of its own."""
    return [
        environ.name
        for partition in runtime.runtime().system.partitions
        for index, environ in enumerate(partition.environs)
        if index == 0 or environ.extras
    ]


def node_of(partition: Any, site: Site) -> Node:
    gpus = sum(device.num_devices for device in partition.select_devices("gpu"))
    return Node(
        cores=partition.processor.num_cores or 0,
        sockets=partition.processor.num_sockets or 1,
        gpus=gpus or int("gpu" in partition.features),
        memory_gib=site.memory_gib,
    )


def has_launcher(partition: Any) -> bool:
    return bool(partition.launcher_type.registered_name != "local")


def pool(partition: Any, site: Site, job: Any, nodelist: str, nominal: bool) -> Pool:
    """With `nominal`, as in a dry run, the configuration's count stands if it has one."""
    listed = expand(nodelist)
    stated = len(listed) or site.nodes or None
    if partition.scheduler.is_local:
        return Pool(stated or 1, stated or 1, listed)
    if nominal and stated:
        return Pool(stated, stated, listed)
    if site.usable_nodes_command and not listed:
        return Pool(_count_by(site.usable_nodes_command), stated)
    scheduler = partition.scheduler
    try:
        nodes = scheduler.filternodes(job, scheduler.allnodes())
    except SpawnedProcessError as error:
        said = " ".join(f"{error.stderr} {error.stdout}".split())
        raise CannotRun(f"the scheduler says: {said}") from error
    except (NotImplementedError, OSError, ReframeError):
        return Pool(stated, stated, listed)
    if listed:
        nodes = {node for node in nodes if node.name in listed}
    if not nodes:
        # No such queue, most likely: let the submission fail, in the scheduler's own words.
        return Pool(stated, stated, listed)
    names = tuple(sorted(node.name for node in scheduler.filternodes_by_state(nodes, "avail")))
    unusable = tuple(sorted({node.name for node in nodes}.difference(names)))
    return Pool(len(names), len(nodes), names, unusable)


def shortfall(name: str, nodes: Pool) -> str:
    if nodes.usable is None or nodes.total is None or nodes.usable >= nodes.total:
        return ""
    return f"only {nodes.usable:,} of the {count(nodes.total, 'node')} of {name} can be used now"


def _count_by(command: str) -> int:
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    if done.returncode or not done.stdout.strip().isdigit():
        said = " ".join(f"{done.stdout} {done.stderr}".split())[:160]
        raise InputError(f"usable_nodes_command {command!r} must print a number, not {said!r}")
    return int(done.stdout)
