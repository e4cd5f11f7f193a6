"""Criteria, or ReFrame's references, that an unchanged machine would meet again."""

import logging
import math
import re
from typing import Any

import yaml

from shakedown.errors import InputError
from shakedown.postprocess.acceptance.criteria import VERSION
from shakedown.postprocess.acceptance.measured import Measured, measure
from shakedown.postprocess.comparison.rules import Rules
from shakedown.postprocess.stats import drift
from shakedown.postprocess.table import PLACE, Results
from shakedown.text import some

log = logging.getLogger(__name__)

_SIGMAS = 3.5
_ENOUGH_TRIALS = 5
_LOOSE_MARGINS = 4
_LEAST_VARIATION_PCT = 10


def _tolerance_pct(measured: Measured, rules: Rules) -> int:
    """The margin, or more where two honest medians could differ by more."""
    noise = measured.variation_pct / 100 if math.isfinite(measured.variation_pct) else 0
    variance = math.pi / 2 * noise**2 / measured.passed + drift.DEFAULT**2
    return math.ceil(max(rules.margin_pct, 100 * _SIGMAS * math.sqrt(2 * variance)))


def _usable(results: Results, rules: Rules) -> list[Measured]:
    measured = measure(results, rules)
    if not any(each.passed for each in measured):
        raise InputError("no trial of the source passed; learn from a baseline that works")
    if broken := dict.fromkeys(each.name.test for each in measured if not each.passed):
        log.warning("left out, since no trial passed: %s", some(broken))
    measured = [each for each in measured if each.passed]
    if loose := [
        m for m in measured if _tolerance_pct(m, rules) > _LOOSE_MARGINS * rules.margin_pct
    ]:
        names = some(dict.fromkeys(each.name.test for each in loose), 4)
        log.warning("the baseline is noisy, so the limits are loose for %s", names)
    return measured


def as_criteria(results: Results, rules: Rules) -> tuple[str, int]:
    """The file's text, and how many entries it has."""
    measured, label = _usable(results, rules), results.labels[0]
    # With no more of the place than tells its series apart, the file can judge another machine.
    telling = [key for key in PLACE if len({vars(each.name)[key] for each in measured}) > 1]
    criteria = []
    for each in measured:
        name = vars(each.name)
        criterion: dict[str, Any] = {key: name[key] for key in (*telling, "test")}
        criterion |= {key: name[key] for key in ("nodes", "metric", "unit") if name[key]}
        if each.name.metric:
            sides = {"higher": ["below"], "lower": ["above"], None: ["below", "above"]}
            criterion["reference"] = float(f"{each.median:.6g}")
            criterion |= dict.fromkeys(sides[each.name.better], f"{_tolerance_pct(each, rules)}%")
        if each.passed >= _ENOUGH_TRIALS and math.isfinite(each.variation_pct):
            variation = max(math.ceil(3 * each.variation_pct), _LEAST_VARIATION_PCT)
            criterion["max_variation"] = f"{variation}%"
        criterion["min_trials"] = min(each.passed, 3)
        if each.failed:
            criterion["min_pass_rate"] = f"{math.floor(each.pass_rate_pct)}%"
        criteria.append(criterion | {"learnt_from": label})
    return _dump({"version": VERSION, "criteria": criteria}, False), len(criteria)


def as_reframe_references(results: Results, rules: Rules) -> tuple[str, int]:
    """ReFrame 4.10's external reference file, by class, partition, environment and test."""
    classes: dict[str, Any] = {}
    measured = [each for each in _usable(results, rules) if each.name.metric]
    for each in measured:
        name, tolerance = each.name, _tolerance_pct(each, rules) / 100
        # Shakedown's checks choose their size late, so their `name` does not tell it.
        key, test = ("series", f"{name.test} @{name.nodes}") if name.code else ("name", name.test)
        index = {"$index": ["$partition", "$environ", key]}
        level = classes.setdefault(name.test.partition(" %")[0], index)
        partition = f"{name.system}:{name.partition}" if name.system and name.partition else ""
        for part in (partition, name.environ, test):
            # ReFrame reads a key that it does not find as a regular expression.
            level = level.setdefault(re.sub(r"[][(){}*+?|^$\\]", r"\\\g<0>", part) or ".*", {})
        if name.metric in level:
            raise InputError(
                f"{name.test} ran at several sizes or sites, which a ReFrame reference cannot "
                "tell apart; choose one with --nodes or --site"
            )
        lower = None if name.better == "lower" else -min(tolerance, 1)
        upper = None if name.better == "higher" else tolerance
        level[name.metric] = [float(f"{each.median:.6g}"), lower, upper, name.unit]
    return _dump(classes, None), len(measured)


def _dump(document: dict[str, Any], flow: bool | None) -> str:
    return yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, width=math.inf, default_flow_style=flow
    )
