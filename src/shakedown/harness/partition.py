"""What ReFrame and the scheduler know of a partition: its nodes' shape, and which are usable."""

import subprocess
from contextlib import suppress
from dataclasses import replace
from typing import Any

from reframe.core import runtime
from reframe.core.exceptions import ReframeError, SpawnedProcessError

from shakedown.errors import CannotRun, InputError
from shakedown.job.layout import Node, NodePool
from shakedown.job.plan import Plan
from shakedown.nodelists import expand
from shakedown.site.extras import Site, read_site


def site_of(partition: Any, environ: Any = None) -> Site:
    """The partition's facts, with the software that a programming environment names for itself."""
    site = read_site(partition.fullname, partition.extras, partition.features)
    return replace(site, software=site.software | software_of(environ)) if environ else site


def software_of(environ: Any) -> dict[str, Any]:
    extras = read_site(f"environment {environ.name}", environ.extras)
    if extras != Site(software=extras.software):
        raise InputError(
            f"environment {environ.name}: extras['shakedown'] takes only 'software' here; "
            "move the rest to the partition"
        )
    return extras.software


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


def require_feature(partition: Any, feature: str) -> None:
    if feature and feature not in partition.features:
        raise CannotRun(f"{partition.fullname} lacks the feature {feature!r}")


def pool(partition: Any, site: Site, job: Any, nodelist: str, nominal: bool) -> NodePool:
    """With `nominal`, as in a dry run, the configuration's count stands if it has one."""
    listed = expand(nodelist)
    stated = len(listed) or site.nodes or None
    if partition.scheduler.is_local:
        return NodePool(stated or 1, stated or 1, listed)
    if nominal and stated:
        return NodePool(stated, stated, listed)
    if site.usable_nodes_command and not listed:
        return NodePool(_count_by(site.usable_nodes_command), stated)
    scheduler = partition.scheduler
    try:
        nodes = scheduler.filternodes(job, scheduler.allnodes())
    except SpawnedProcessError as error:
        message = " ".join(f"{error.stderr} {error.stdout}".split())
        raise CannotRun(f"the scheduler says: {message}") from error
    except (NotImplementedError, OSError, ReframeError):
        return NodePool(stated, stated, listed)
    if listed:
        nodes = {node for node in nodes if node.name in listed}
    if not nodes:
        # No such queue, most likely: let the submission fail, in the scheduler's own words.
        return NodePool(stated, stated, listed)
    names = tuple(sorted(node.name for node in scheduler.filternodes_by_state(nodes, "avail")))
    unusable = tuple(sorted({node.name for node in nodes}.difference(names)))
    return NodePool(len(names), len(nodes), names, unusable)


def shortage(partition: Any, site: Site, job: Any, plan: Plan) -> str:
    """Why a queued job can no longer get its nodes; empty if it still can."""
    with suppress(CannotRun, InputError):
        nodes = pool(partition, site, job, plan.nodelist, nominal=False)
        if nodes.usable is not None and nodes.usable < plan.nodes:
            return nodes.shortfall(partition.fullname)
    return ""


def _count_by(command: str) -> int:
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    if done.returncode or not done.stdout.strip().isdigit():
        message = " ".join(f"{done.stdout} {done.stderr}".split())[:160]
        raise InputError(f"usable_nodes_command {command!r} must print a number, not {message!r}")
    return int(done.stdout)
