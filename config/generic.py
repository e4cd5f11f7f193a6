"""This machine: no scheduler, one job at a time, and MPI if it is on PATH."""

import os
import shutil
from pathlib import Path


def _physical_cores() -> int:
    """Counted afresh, because ReFrame caches its own count and ignores a container's limit."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    cores = set()
    for cpu in os.sched_getaffinity(0):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.add(siblings.read_text() if siblings.exists() else str(cpu))
    return len(cores)


# Open MPI refuses root, which is who runs most containers.
_AS_ROOT = [["OMPI_ALLOW_RUN_AS_ROOT", "1"], ["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"]]

site_configuration = {
    "systems": [
        {
            "name": "generic",
            "descr": "This machine",
            "hostnames": [".*"],
            "max_local_jobs": 1,
            "partitions": [
                {
                    "name": "default",
                    "scheduler": "local",
                    "launcher": "mpirun" if shutil.which("mpirun") else "local",
                    "environs": ["builtin"],
                    "max_jobs": 1,
                    "processor": {"num_cpus": _physical_cores(), "num_cpus_per_core": 1},
                    "env_vars": _AS_ROOT if os.geteuid() == 0 else [],
                }
            ],
        }
    ],
    # ReFrame shares the cores with the job. Its debug log makes each poll dear; without it,
    # two polls a second cost little and notice the end of a job promptly.
    "logging": [{"level": "info", "handlers": [], "target_systems": ["generic"]}],
    "general": [{"poll_rate_min": 2, "poll_rate_max": 2, "target_systems": ["generic"]}],
}
