"""Whether a health check's trial passed and, if not, which nodes are to blame for what."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from shakedown.failures import Failure, FailureKind
from shakedown.job.execution import ExitStatus
from shakedown.job.facts import NO_FINGERPRINT, has_node_facts
from shakedown.job.fingerprint import full_names_of, missing_nodes, node_states
from shakedown.job.health import clocks, hardware, limits, mounts
from shakedown.job.health.answers import Answers, Fault, read_answers
from shakedown.job.inspection import Inspection
from shakedown.job.plan import FINGERPRINTS_DIRECTORY, Plan
from shakedown.nodelists import expand, fold
from shakedown.text import count

_FEW_CAUSES = 8
_FROM_FACTS = {"hardware": hardware.faults, "limits": limits.faults}


def diagnose(
    plan: Plan, directory: Path, text: str, status: ExitStatus, of_launch: Failure | None
) -> Failure | None:
    """`of_launch` is what the launcher's exit status says. The first step with a fault counts."""
    inspection, stage = plan.inspection, directory.parent.parent
    assert inspection
    variant = int(directory.name.rpartition("-")[2])
    steps, faults = read_answers(text, full_names_of(plan)), []
    for step in inspection.steps:
        answers = steps[step]
        faults = list(answers.faults)
        if step in _FROM_FACTS:
            faults += _of_facts(step, plan, inspection, stage, variant, answers)
        elif step == "filesystem":
            faults += mounts.faults(answers.details, inspection.network_type)
        elif step == "clock":
            faults += clocks.faults(answers.details, status.start, status.seconds)
        if silent := max(0, plan.nodes - len(answers.nodes)):
            fingerprint = stage / FINGERPRINTS_DIRECTORY / str(variant)
            names = missing_nodes(plan, fingerprint, answers.nodes)
            whose = "" if names else f" from {silent:,} of {count(plan.nodes, 'node')}"
            faults.append((names, f"no answer{whose}{_aside(of_launch)}"))
        if faults:
            break
    if not faults and of_launch:
        faults = [(answers.nodes, f"all answered, but the launch failed{_aside(of_launch)}")]
    if not faults:
        return None
    cause = ": ".join(filter(None, [inspection.subject, describe(faults)]))
    # A failure of no particular kind is counted under its cause, which names the nodes.
    if of_launch and of_launch.kind is not FailureKind.EXIT_CODE:
        return Failure(of_launch.kind, cause)
    return Failure(FailureKind.OTHER, cause)


def _aside(of_launch: Failure | None) -> str:
    return f" ({of_launch.cause})" if of_launch else ""


def _of_facts(
    step: str, plan: Plan, inspection: Inspection, stage: Path, variant: int, answers: Answers
) -> list[Fault]:
    states = list(node_states(plan, variant, stage, ""))
    facts = {
        node: state.facts
        for state in states
        if has_node_facts(state.facts)
        for node in expand(state.nodelist)
    }
    faults = list(_FROM_FACTS[step](facts, inspection))
    if unknown := answers.nodes - facts.keys():
        why = next((s.facts[NO_FINGERPRINT] for s in states if NO_FINGERPRINT in s.facts), "")
        faults.append((unknown, f"no fingerprint ({why or 'it was not taken'})"))
    return faults


def describe(faults: Iterable[Fault]) -> str:
    """`n[1-2]: this; n7: that`. Every node is named, though not every cause."""
    by_cause: dict[str, set[str]] = defaultdict(set)
    for nodes, cause in faults:
        by_cause[cause] |= nodes
    causes = sorted(by_cause, key=lambda cause: (-len(by_cause[cause]), cause))
    parts = [(by_cause[cause], cause) for cause in causes[:_FEW_CAUSES]]
    if rest := causes[_FEW_CAUSES:]:
        others = {node for cause in rest for node in by_cause[cause]}
        parts.append((others, count(len(rest), "other fault")))
    return "; ".join(f"{fold(nodes)}: {cause}" if nodes else cause for nodes, cause in parts)
