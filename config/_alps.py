"""What the retired Cray XK7 and XC systems share: Torque, ALPS, PrgEnv modules and Lustre."""

from typing import Any


def alps_system(
    name: str, descr: str, compilers: list[str], site: dict[str, Any], **node: Any
) -> dict[str, Any]:
    """`site` goes into extras["shakedown"], and `node` into the partition."""
    environs = [f"PrgEnv-{compiler}" for compiler in compilers]
    common = {
        "filesystems": {"lustre": "/lustre/scratch/$USER"},
        # Compute nodes see no home directory.
        "stack": "/lustre/shakedown/stack",
        "inputs": "/lustre/shakedown/inputs",
        "spack_env": name,
        "usable_nodes_command": "xtprocadmin | grep -cE 'compute +up +batch'",
        "max_job_minutes": 24 * 60,
    }
    partition = {
        "name": "batch",
        "scheduler": "torque",
        "launcher": "alps",
        "access": ["-q batch"],
        "environs": environs,
        "extras": {"shakedown": common | site},
        **node,
    }
    return {
        "systems": [
            {
                "name": name,
                "descr": descr,
                "hostnames": [f"{name}-"],
                "modules_system": "envmod",
                "partitions": [partition],
            }
        ],
        "environments": [
            {"name": environ, "modules": [environ], "cc": "cc", "cxx": "CC", "ftn": "ftn"}
            for environ in environs
        ],
    }
