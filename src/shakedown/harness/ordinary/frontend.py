"""Every place where Shakedown replaces a part of ReFrame's front end.

A session is either of Shakedown's checks or of ordinary tests, so that neither kind sees the
variables and parameters that are meant for the other. No test's class is changed.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from reframe.core import decorators
from reframe.core.logging import getlogger
from reframe.frontend import cli
from reframe.frontend.executors import RegressionTask, Runner, policies

from shakedown.harness.check import Check
from shakedown.harness.ordinary import cases
from shakedown.harness.ordinary.task import OrdinaryTask
from shakedown.job.spec import ORDINARY_MARK, RunSpec


def install(spec_file: Path, is_dry_run: bool) -> None:
    spec = RunSpec.load(spec_file)
    _load_only_one_kind(spec, spec_file.with_name(ORDINARY_MARK))
    if is_dry_run:
        # It would log a pass for each test, also to a site's log servers.
        RegressionTask.log_result = lambda _: None
    if not spec.ordinary:
        return

    class OrdinaryRunner(Runner):
        def runall(self, testcases: list[Any], restored_cases: Any = None) -> None:
            policy = self.policy
            repeats = self._max_retries or self._num_reruns or self._timeout
            is_unjudged = policy.skip_sanity_check or policy.skip_performance_check
            if repeats or is_unjudged or policy.max_failures < sys.maxsize:
                getlogger().error(
                    "an option that repeats tests, skips their checks or stops at a failure would "
                    "spoil their trials; take it out of the --mode or the environment"
                )
                testcases = []
            super().runall(cases.schedule(testcases, spec), restored_cases)

    decorators.getlogger = _NamingSkips
    cli.Runner, cli.generate_testcases = OrdinaryRunner, cases.generate
    policies.RegressionTask = partial(OrdinaryTask, spec=spec, directory=spec_file.parent)


class _NamingSkips:
    """ReFrame's logger, which would tell only with -v of a test that skips itself as it is made."""

    def __getattr__(self, name: str) -> Any:
        return getattr(getlogger(), name)

    def verbose(self, message: str) -> None:
        if message.startswith("skipping test "):
            getlogger().warning(f"left out at its own wish: {message.split(maxsplit=2)[2]}")
        else:
            getlogger().verbose(message)


def _load_only_one_kind(spec: RunSpec, mark: Path) -> None:
    is_valid = decorators._validate_test

    def is_wanted(cls: Any) -> bool:
        if is_ordinary := not issubclass(cls, Check):
            mark.touch()
        return is_ordinary == bool(spec.ordinary) and bool(is_valid(cls))

    decorators._validate_test = is_wanted
