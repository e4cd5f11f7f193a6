"""A screening as data, and as tables for people."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from shakedown.nodelists import expand, fold
from shakedown.postprocess.panel import Panel, left_out
from shakedown.postprocess.render.wording import ratio
from shakedown.postprocess.screening import Screening
from shakedown.postprocess.screening.speeds import Slow
from shakedown.text import count, figure, some

_FEW_ROWS = 30
_FINDINGS = ("slow", "slow_pairs", "failed", "unreported", "differing")


def document(screening: Screening) -> dict[str, Any]:
    return {
        "answer": answer(screening),
        "nodes": screening.nodes,
        "nodelist": screening.suspects,
        **{name: [vars(each) for each in vars(screening)[name]] for name in _FINDINGS},
        "not_judged": [
            {**vars(g.name), "nodelist": fold(g.nodelists), "reason": g.obstacle}
            for g in screening.groups
            if g.obstacle
        ],
    }


def answer(screening: Screening) -> str:
    lists = {
        "slow": fold(each.node for each in screening.slow),
        "in slow pairs": fold(each.node for each in screening.slow_pairs),
        "failed": fold(each.node for each in screening.failed),
        "never reported": fold(each.node for each in screening.unreported),
        "different": fold(each.nodelist for each in screening.differing),
    }
    total = count(screening.nodes, "node")
    if found := [f"{len(expand(nodes)):,} {what}" for what, nodes in lists.items() if nodes]:
        return f"Action needed: of {total}, {', '.join(found)}."
    if unjudged := sum(bool(group.obstacle) for group in screening.groups):
        return f"No slow node found among {total}, but {count(unjudged, 'series')} had no verdict."
    return f"All clear: no slow, failed or odd node among {total}."


def panels(screening: Screening, show_all: bool) -> list[Panel]:
    def panel(title: str, headings: list[str], rows: list[list[str]], words: int) -> Panel:
        shown = rows if show_all else rows[:_FEW_ROWS]
        return Panel(title, headings, shown, words, left_out(len(rows) - len(shown), "row").strip())

    def speeds(found: list[Slow]) -> list[list[str]]:
        return [
            [
                *(each.node, *screening.names.series(each)[::2]),
                *(figure(each.value), figure(each.usual), ratio(each.ratio), f"{each.peers:,}"),
            ]
            for each in found
        ]

    slow = ["test", "metric", "value", "usual", "ratio", "peers"]
    differing = [
        [each.nodelist, each.key, each.value or "(absent)", each.others or "(absent)"]
        for each in screening.differing
    ]
    failed = _by_cause((each.node, each.test, each.cause) for each in screening.failed)
    silent = _by_cause((each.node, each.test, each.cause) for each in screening.unreported)
    unjudged = _by_cause(
        (fold(g.nodelists), g.name.test, g.obstacle) for g in screening.groups if g.obstacle
    )
    found = [
        panel("Slower than their peers", ["node", *slow], speeds(screening.slow), 3),
        panel("Slow pairs", ["pair", *slow], speeds(screening.slow_pairs), 3),
        panel("Failed", ["node", "test", "cause"], failed, 3),
        panel("Never reported", ["node", "test", "cause"], silent, 3),
        panel("Different from their kind", ["node", "fact", "here", "others"], differing, 4),
        panel("Not judged for speed", ["node", "test", "why"], unjudged, 3),
    ]
    return [each for each in found if each.rows]


def _by_cause(findings: Iterable[tuple[str, str, str]]) -> list[list[str]]:
    causes = defaultdict(list)
    for node, test, cause in findings:
        causes[cause].append((node, test.partition(" %")[0]))
    return [
        [fold(node for node, _ in own), some(dict.fromkeys(test for _, test in own), 3), cause]
        for cause, own in causes.items()
    ]
