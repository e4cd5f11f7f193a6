"""The nodes and ranks at fault in a trial, from what find_command.sh and every_rank.sh left."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from shakedown import parsers
from shakedown.errors import BadOutput
from shakedown.failures import Failure, FailureKind
from shakedown.job.plan import FINGERPRINTS_DIRECTORY, Plan
from shakedown.nodelists import fold
from shakedown.text import count, some

_TAGGED_LINE = re.compile(r"(?m)^(\S+) (\d+) (start|out|err) (.*)$")
_ABSENT = re.compile(r"(?m)shakedown-absent ([\w.-]+) (.+)$")


@dataclass(frozen=True)
class _Rank:
    node: str
    #: None under a launcher whose variables are unknown.
    number: int | None
    has_match: bool


def require_every_rank(plan: Plan, directory: Path) -> None:
    """Raises BadOutput if the check wants its pattern from every rank, and did not get it."""
    if cause := _unmatched_ranks(plan, directory):
        raise BadOutput(cause)


def named_in(failure: Failure, plan: Plan, directory: Path) -> Failure:
    """The failure of a launch, with the nodes that lack its executable or its pattern."""
    if failure.kind not in (FailureKind.EXIT_CODE, FailureKind.TIMED_OUT):
        return failure
    if absence := _absent_executable(directory):
        return Failure(FailureKind.OTHER, absence)
    if unmatched := _unmatched_ranks(plan, directory):
        return replace(failure, cause=f"{failure.cause}; {unmatched}")
    return failure


def _absent_executable(directory: Path) -> str:
    stage, variant = directory.parent.parent, directory.name.rpartition("-")[2]
    errors = stage / FINGERPRINTS_DIRECTORY / variant / "stderr"
    absences = _ABSENT.findall(parsers.read_output([errors])) if errors.exists() else []
    if not absences:
        return ""
    nodes, executable = fold(node for node, _ in absences), absences[0][1]
    return f"the command {executable} was not found on {nodes}"


def _unmatched_ranks(plan: Plan, directory: Path) -> str:
    if not (plan.patterns and plan.patterns.every_rank):
        return ""
    pattern, logs = plan.patterns.sanity, list(directory.glob("ranks.*"))
    ranks = [rank for log in logs for rank in _read_ranks(log, pattern)]
    causes = []
    if unmatched := [rank for rank in ranks if not rank.has_match]:
        nodes = fold(rank.node for rank in unmatched)
        causes.append(f"no match for {pattern!r} on {nodes}, from {_describe(unmatched)}")
    if len(ranks) < plan.ranks:
        causes.append(_not_started(ranks, plan.ranks))
    if causes and any(map(parsers.is_too_long, logs)):
        causes.append("a node printed over 16 MiB, of which only the ends were read")
    return "; ".join(causes)


def _read_ranks(log: Path, pattern: str) -> Iterator[_Rank]:
    """A rank is known by its process too, since its number may be unknown or inherited."""
    streams: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    # A carriage return must not part a line from its tag.
    text = parsers.readable_part(log).decode(errors="replace")
    for number, process, stream, line in _TAGGED_LINE.findall(text):
        streams[number, process][stream].append(line.removesuffix("\r").replace("\r", "\n"))
    for (number, _), lines in streams.items():
        output = "".join(f"{line}\n" for line in lines["out"] + lines["err"])
        yield _Rank(
            node=log.name.removeprefix("ranks."),
            number=int(number) if number.isdecimal() else None,
            has_match=re.search(pattern, output, re.MULTILINE) is not None,
        )


def _describe(ranks: list[_Rank]) -> str:
    numbers = {rank.number for rank in ranks if rank.number is not None}
    return _numbered(numbers) if len(numbers) == len(ranks) else count(len(ranks), "rank")


def _not_started(started: list[_Rank], expected: int) -> str:
    cause = f"{len(started):,} of {count(expected, 'rank')} started"
    if not started:
        return cause
    cause += f", on {fold(rank.node for rank in started)}"
    absent = set(range(expected)) - {rank.number for rank in started}
    return (
        f"{cause}; {_numbered(absent)} did not" if len(absent) + len(started) == expected else cause
    )


def _numbered(numbers: Iterable[int]) -> str:
    """`rank 3`, `ranks 0-127, 256`."""
    ordered, spans = sorted(numbers), []
    for _, pairs in groupby(enumerate(ordered), key=lambda pair: pair[1] - pair[0]):
        span = [number for _, number in pairs]
        spans.append(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]))
    return f"{'rank' if len(ordered) == 1 else 'ranks'} {some(spans)}"
