"""Which of ReFrame's test cases run in a session, how often, and in what order."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import reframe as rfm
from reframe.core import runtime
from reframe.frontend.executors import TestCase, generate_testcases

from shakedown.failures import Failure, FailureKind
from shakedown.job.spec import JobSpec, OrdinarySpec, RunSpec
from shakedown.testname import from_reframe


@dataclass(frozen=True)
class Role:
    #: If not, it runs once as it is, for the sake of those that depend on it.
    is_measured: bool = False
    job: JobSpec | None = None
    #: It stops after its build, which then serves the test's jobs.
    only_builds: bool = False
    #: Whether other jobs of the test may run at the same time.
    has_company: bool = False


class Case(TestCase):
    # A test's jobs are cases that ReFrame would take for one.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, original: Any, role: Role) -> None:
        super().__init__(original.check, original.partition, original.environ)
        self.role, self.is_elsewhere = role, isinstance(original, _Elsewhere)
        #: Once it has ended without passing.
        self.failure: Failure | None = None
        self.skip_reason = ""
        #: Whether the scheduler would not take its job, or that of a case that it depends on.
        self.is_refused = False
        #: The first case of its lineage that did not pass, if that is why it did not run.
        self._blocker: Case | None = None
        #: The file that tells most about its failure.
        self.output: Path | None = None
        #: Whether it got a copy of an earlier job's build.
        self.has_reused_build = False
        #: The seconds of its build and of a run as it is, until a measured job accounts for them.
        self.unclaimed_seconds = 0.0

    @property
    def name(self) -> str:
        return name_of(self)

    def end_for_dependency(self) -> None:
        """ReFrame skips it, but a test whose fixture no longer builds is broken."""
        ended = [case for case in self.deps if case.skip_reason]
        failed = [c for c in ended if c.failure and c.failure.kind is not FailureKind.EXPECTED]
        for case in (failed or ended)[:1]:
            self._blocker = blocker = case._blocker or case
            other = (
                f"its {'fixture' if blocker.check.is_fixture() else 'dependency'} {blocker.name}"
            )
            self.skip_reason = f"{other} did not pass: {blocker.skip_reason}"
            self.is_refused, self.output = blocker.is_refused, blocker.output
            if failed:
                self.failure = Failure(FailureKind.OTHER, f"{other} failed: {blocker.skip_reason}")


class _Elsewhere(TestCase):
    """Stands for a test that is not valid here, so that it is selected and then named."""


def name_of(case: Any) -> str:
    return str(case.check._shakedown_name)


def _give_names(checks: Sequence[Any]) -> None:
    """As they are read from a perflog, but each the same in every session, and unlike any other."""
    by_name = defaultdict(list)
    for check in sorted(checks, key=lambda check: check.variant_num or 0):
        by_name[from_reframe(re.sub(r" at 0x[0-9a-f]+", "", check.display_name))].append(check)
    for name, alike in by_name.items():
        for number, check in enumerate(alike, 1):
            check._shakedown_name = f"{name} %case={number}" if alike[1:] else name


def lineage(case: Any) -> Iterator[Any]:
    """Itself and all that it depends on."""
    yield case
    for dependency in case.deps:
        yield from lineage(dependency)


def has_build(check: Any) -> bool:
    return not isinstance(check, rfm.RunOnlyRegressionTest)


def is_compile_only(check: Any) -> bool:
    return isinstance(check, rfm.CompileOnlyRegressionTest)


def generate(checks: Sequence[Any]) -> list[Any]:
    _give_names(checks)
    cases = list(generate_testcases(checks))
    valid = {case.check.unique_name for case in cases}
    partition = runtime.runtime().system.partitions[0]
    return cases + [
        _Elsewhere(check, partition, environ)
        for check in checks
        if check.unique_name not in valid and not check.is_fixture()
        for environ in partition.environs[:1]
    ]


def schedule(selected: Sequence[Any], spec: RunSpec) -> list[Case]:
    """From what ReFrame would run, a case for each job, after those that it depends on."""
    assert spec.ordinary
    # ReFrame's -P makes further tests after the first are named.
    checks = {id(case.check): case.check for case in selected}.values()
    _give_names([check for check in checks if not hasattr(check, "_shakedown_name")])
    roles = _planned(selected, spec.ordinary) if spec.jobs is None else _asked(selected, spec)
    scheduled: list[Case] = []
    copies: dict[Any, list[Case]] = {}

    def add(original: Any) -> list[Case]:
        if original not in copies:
            dependencies = list(map(add, original.deps))
            copies[original] = [Case(original, role) for role in roles.get(original, [Role()])]
            for case in copies[original]:
                case.deps.extend(_nearest(jobs, case) for jobs in dependencies)
                for dependency in case.deps:
                    dependency.in_degree += 1
            scheduled.extend(copies[original])
        return copies[original]

    for original in roles:
        add(original)
    return scheduled


def _nearest(jobs: list[Case], dependent: Case) -> Case:
    """A dependency that fails on one node must not keep its dependents from the others."""
    nodes = dependent.role.job and dependent.role.job.nodelist
    alike = (case for case in jobs[::-1] if case.role.job and case.role.job.nodelist == nodes)
    return next(alike, jobs[-1])


def _planned(selected: Sequence[Any], ordinary: OrdinarySpec) -> dict[Any, list[Role]]:
    chosen = _chosen(selected, ordinary)
    return {
        case: [Role(is_measured=True)]
        for case in selected
        if case in chosen and (not case.check.is_fixture() or case.check.is_performance_check())
    }


def _chosen(selected: Sequence[Any], ordinary: OrdinarySpec, is_strict: bool = False) -> set[Any]:
    """A suite is a tag, and a code is a class. Unless strict, they need not be of these tests."""
    tests = [case for case in selected if not case.check.is_fixture()]
    criteria: list[tuple[list[str], Callable[[Any], Any]]] = [
        (ordinary.suites, lambda check: check.tags),
        (ordinary.codes, lambda check: [type(check).__name__]),
    ]
    for words, words_of in criteria:
        matching = [case for case in tests if set(words) & set(words_of(case.check))]
        tests = matching if matching or (words and is_strict) else tests
    return {case for test in tests for case in lineage(test)}


def _asked(selected: Sequence[Any], spec: RunSpec) -> dict[Any, list[Role]]:
    assert spec.ordinary
    chosen = _chosen(selected, spec.ordinary, is_strict=True)
    by_key = {(c.partition.name, c.environ.name, name_of(c)): c for c in selected if c in chosen}
    roles = defaultdict(list)
    for job in spec.jobs or []:
        if case := by_key.get((job.partition, job.environ, job.test)):
            roles[case].append(Role(is_measured=True, job=job))
    for case, of_case in roles.items():
        # A build may point into its own stage, which a trial at the same time would empty.
        builds_and_runs = has_build(case.check) and not is_compile_only(case.check)
        if spec.ordinary.together and of_case[1:] and builds_and_runs:
            of_case[:] = [Role(only_builds=True), *(replace(r, has_company=True) for r in of_case)]
    order = roles if spec.keeps_order else filter(roles.__contains__, selected)
    return {case: roles[case] for case in order}
