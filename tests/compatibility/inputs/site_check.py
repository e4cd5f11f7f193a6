"""A site's check that uses every documented attribute of `SiteCheck`."""

from typing import ClassVar

import reframe as rfm
from reframe.core.builtins import parameter

from shakedown.site_check import Metric, SiteCheck


@rfm.simple_test
class Written(SiteCheck):
    code = "written"
    suites = ("ours", "maintenance")
    command = "sh -c 'echo {ranks} on {nodes} by {ranks_per_node}; echo took 1.5 s >out.log'"
    right = r"^1 on 1 by 1$"
    metrics: ClassVar = {"time": Metric(r"took (\S+) s", unit="s", better="lower")}
    results = ("*.log",)
    max_nodes = 1
    max_ranks_per_node = 1
    threads = 1
    trial_seconds = 60

    flavour = parameter(["plain"])
