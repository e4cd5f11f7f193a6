"""A plain Slurm cluster, for dry runs. On a real one, `shakedown init` finds the true figures."""

from shakedown.config._cluster import cluster

site_configuration = cluster("generic-slurm", scheduler="slurm", launcher="srun")
