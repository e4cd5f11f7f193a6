"""A plain PBS cluster, for dry runs. On a real one, `shakedown init` finds the true figures."""

from shakedown.config._cluster import cluster
from shakedown.site.queues import PBS_USABLE_NODES

site_configuration = cluster(
    "generic-pbs", scheduler="pbs", launcher="mpirun-openmpi", usable_nodes_command=PBS_USABLE_NODES
)
