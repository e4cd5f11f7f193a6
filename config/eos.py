"""Eos: a Cray XC30 with two 8-core Xeon E5-2670 in each node, on Aries.

The machine is retired: this is a template, proven only by the job scripts that it gives.
"""

from shakedown.config._alps import alps_system

site_configuration = alps_system(
    "eos",
    "Cray XC30",
    compilers=["intel", "gnu", "pgi"],
    site={"nodes": 736, "memory_gib": 64, "collective_ranks_per_node": 16},
    processor={"num_cpus": 32, "num_cpus_per_core": 2, "num_sockets": 2},
)
