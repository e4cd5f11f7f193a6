"""The time limit among an ordinary test's own options."""

from types import SimpleNamespace

import pytest
from reframe.core.backends import getscheduler

from shakedown.harness.ordinary import shape


@pytest.mark.parametrize(
    ("option", "seconds", "rest"),
    [
        ("--time=5", 300, []),
        ("-t 1:30", 90, []),
        ("--time=01:00:05 --qos=low", 3605, ["--qos=low"]),
        ("#SBATCH --time=1-2", 93600, []),
        ("--time=1-0:30", 88200, []),
        ("--time=UNLIMITED", None, []),
        ("--time-min=5", 7, ["--time-min=5"]),
        ("#DW jobdw capacity=1GB", 7, ["#DW jobdw capacity=1GB"]),
    ],
)
def test_it_becomes_each_trials(option, seconds, rest):
    job = SimpleNamespace(scheduler=getscheduler("slurm"), options=[option], time_limit=7)
    assert (shape.time_limit(job), shape.without_time_limit(job)) == (seconds, rest)
