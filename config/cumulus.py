"""Cumulus: a Cray XC40 with two 18-core Broadwell Xeons in each node, on Aries.

The machine is retired: this is a template, proven only by the job scripts that it gives.
"""

from shakedown.config._alps import alps_system

site_configuration = alps_system(
    "cumulus",
    "Cray XC40",
    compilers=["gnu", "intel"],
    site={"nodes": 112, "memory_gib": 128},
    processor={"num_cpus": 72, "num_cpus_per_core": 2, "num_sockets": 2},
)
