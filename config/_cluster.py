"""What the generic clusters share: one partition of 64 two-socket nodes."""

from typing import Any


def cluster(name: str, scheduler: str, launcher: str, **site: Any) -> dict[str, Any]:
    partition = {
        "name": "batch",
        "scheduler": scheduler,
        "launcher": launcher,
        "environs": ["builtin"],
        "processor": {"num_cpus": 32, "num_cpus_per_core": 1, "num_sockets": 2},
        "extras": {"shakedown": {"nodes": 64, "memory_gib": 128, "spack_env": "generic", **site}},
    }
    return {"systems": [{"name": name, "hostnames": [".*"], "partitions": [partition]}]}
