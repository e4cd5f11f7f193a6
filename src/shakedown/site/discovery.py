"""A ReFrame configuration for the machine at hand."""

import json
import os
import re
import shlex
import shutil
import socket
from typing import Any

from shakedown.errors import ShakedownError
from shakedown.site import host, queues
from shakedown.site.queues import NodeShape, Queue

_WIDTH = 100


def discover() -> tuple[dict[str, Any], list[str]]:
    """The configuration, and what the user should know about it."""
    name, scheduler, launcher, all_queues = _scheduler()
    kept = queues.distinct(all_queues)
    notes = [
        f"{q.name} is left out: another partition has its nodes"
        for q in all_queues
        if q not in kept
    ]
    notes += [
        f"{queue.name or 'the default queue'} has nodes of several kinds; the smallest is assumed"
        for queue in kept
        if len({shape.cpus for shape in queue.nodes.values()}) > 1
    ]
    if launcher == "local":
        notes.append("there is no MPI launcher on PATH; load one and run `init --force` again")
    is_cray = "CRAYPE_VERSION" in os.environ
    loaded = re.search(r"PrgEnv-\w+", os.environ.get("LOADEDMODULES", ""))
    environ = loaded[0] if is_cray and loaded else "builtin"
    system = {
        "name": _valid_name(name),
        # The file is used only when it is asked for, so it serves on every login node.
        "hostnames": [".*"],
        "modules_system": host.modules_system(),
        "partitions": [_partition(q, scheduler, launcher, environ, len(kept)) for q in kept],
    }
    configuration: dict[str, Any] = {"systems": [system]}
    if environ != "builtin":
        wrappers = {"cc": "cc", "cxx": "CC", "ftn": "ftn"}
        configuration["environments"] = [{"name": environ, "modules": [environ], **wrappers}]
    configuration["general"] = [{"poll_rate_min": 0.5, "poll_rate_max": 2}]
    return configuration, notes


def _scheduler() -> tuple[str, str, str, list[Queue]]:
    """The system's name, ReFrame's scheduler and launcher, and the queues."""
    name = socket.gethostname().split(".")[0]
    if shutil.which("sbatch") and (
        report := host.output_of("sinfo", "-hN", "-o", queues.SINFO_FORMAT)
    ):
        settings = dict(
            re.findall(r"(?m)^(\w+) += (\S+)", host.output_of("scontrol", "show", "config") or "")
        )
        # Without accounting there is no sacct for ReFrame to ask.
        accounts = "slurmdbd" in settings.get("AccountingStorageType", "")
        direct = settings.get("MpiDefault", "none") not in ("none", "(null)")
        launcher = "srun" if direct or "CRAYPE_VERSION" in os.environ else host.mpi_launcher()
        all_queues = queues.from_sinfo(report)
        scheduler, name = "slurm" if accounts else "squeue", settings.get("ClusterName", name)
        launcher = "srun" if launcher == "local" else launcher
    elif shutil.which("qsub") and (report := host.output_of("pbsnodes", "-a")):
        scheduler = "pbs" if "resources_available" in report else "torque"
        launcher = "alps" if shutil.which("aprun") else host.mpi_launcher()
        all_queues = queues.from_pbsnodes(report)
    else:
        cpus = host.processor()
        shape = NodeShape(
            cpus["num_cpus"], 1, cpus.get("num_sockets", 1), host.memory_gib(), host.gpus()
        )
        return name, "local", host.mpi_launcher(), [Queue("", {name: shape})]
    if not all_queues:
        raise ShakedownError("the scheduler reports no partition that is up; try again when one is")
    return name, scheduler, launcher, all_queues


def _partition(
    queue: Queue, scheduler: str, launcher: str, environ: str, partitions: int
) -> dict[str, Any]:
    shape, is_slurm = queue.shape, scheduler in ("slurm", "squeue")
    option = "--partition=" if is_slurm else "-q "
    site = {
        "nodes": len(queue.nodes),
        "usable_nodes_command": queues.PBS_USABLE_NODES
        if scheduler in ("pbs", "torque") and partitions == 1
        else "",
        "memory_gib": shape.memory_gib,
        "max_job_minutes": queue.max_minutes,
        "filesystems": host.filesystems(),
        "spack_env": "generic",
    }
    gpu_request = [{"name": "_rfm_gpu", "options": ["--gres=gpu:{num_gpus_per_node}"]}]
    partition = {
        "name": _valid_name(queue.name or "default"),
        "scheduler": scheduler,
        "launcher": launcher,
        "access": [option + shlex.quote(queue.name)] if queue.name else [],
        "environs": [environ],
        "processor": {
            "num_cpus": shape.cpus,
            "num_cpus_per_core": shape.threads_per_core,
            "num_sockets": shape.sockets,
        },
        "features": [name for name, has in (("gpu", shape.gpus), ("knl", shape.knl)) if has],
        "devices": [{"type": "gpu", "num_devices": shape.gpus}] if shape.gpus else [],
        "resources": gpu_request if shape.gpus and is_slurm else [],
        "env_vars": host.env_vars(),
        "extras": {"shakedown": {key: value for key, value in site.items() if value}},
    }
    return {key: value for key, value in partition.items() if value}


def _valid_name(name: str) -> str:
    """As ReFrame's schema wants a name."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if re.match("[A-Za-z_]", name) else f"_{name}"


def as_python(configuration: dict[str, Any]) -> str:
    heading = '"""Written by `shakedown init`. docs/sites.md says what else may go in it."""'
    return f"{heading}\n\nsite_configuration = {_literal(configuration, '')}\n"


def _literal(value: Any, indent: str) -> str:
    if not isinstance(value, dict | list):
        return json.dumps(value) if isinstance(value, str) else repr(value)
    inner = indent + "    "
    if isinstance(value, dict):
        ends, items = "{}", [f"{json.dumps(k)}: {_literal(v, inner)}" for k, v in value.items()]
    else:
        ends, items = "[]", [_literal(item, inner) for item in value]
    flat = ", ".join(items)
    if "\n" not in flat and len(inner + flat) < _WIDTH - 14:
        return ends[0] + flat + ends[1]
    return f"{ends[0]}\n" + "".join(f"{inner}{item},\n" for item in items) + indent + ends[1]
