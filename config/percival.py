"""Percival: a Cray XC40 with a 64-core Xeon Phi 7230 in each node, on Aries.

The machine is retired: this is a template, proven only by the job scripts that it gives.
"""

from shakedown.config._alps import alps_system

site_configuration = alps_system(
    "percival",
    "Cray XC40 (KNL)",
    compilers=["intel"],
    site={
        "nodes": 168,
        "memory_gib": 110,
        "collective_ranks_per_node": 8,
        "software": {"lammps-intel": {"spack": "lammps+intel"}},
    },
    processor={"num_cpus": 256, "num_cpus_per_core": 4, "num_sockets": 1},
    features=["knl"],
    modules=["craype-mic-knl"],
)
