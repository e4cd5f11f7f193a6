"""Titan: a Cray XK7 with a 16-core Opteron and a K20X GPU in each node, on Gemini.

The machine is retired: this is a template, proven only by the job scripts that it gives.
"""

from shakedown.config._alps import alps_system

site_configuration = alps_system(
    "titan",
    "Cray XK7",
    compilers=["gnu", "pgi", "cray"],
    site={
        "nodes": 18_688,
        "memory_gib": 32,
        "collective_ranks_per_node": 4,
        "software": {
            "lammps-gpu": {"spack": "lammps+cuda cuda_arch=35", "env_vars": {"CRAY_CUDA_MPS": "1"}},
            "nwchem-gpu": {"spack": "nwchem+tcecuda", "env_vars": {"CRAY_CUDA_MPS": "1"}},
            "gtc-gpu": {"path": "/lustre/shakedown/gtc-gpu", "module": "cudatoolkit"},
            "lsms-gpu": {"path": "/lustre/shakedown/lsms-gpu", "module": "cudatoolkit"},
        },
    },
    processor={"num_cpus": 16, "num_cpus_per_core": 1, "num_sockets": 1},
    features=["gpu"],
    devices=[{"type": "gpu", "arch": "sm_35", "num_devices": 1}],
)
