"""What the formats for people have in common: the answer, the rows to show, and their cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.rows import Row
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.fingerprints import Change
from shakedown.terminal import WIDTH
from shakedown.text import count, figure

#: A comparison this small is shown whole. A larger one shows this many rows of each verdict
#: that does not fail it, and folds away those with nothing to say.
FEW_ROWS = 10
FEW_PACKAGES = 10

HEADINGS = ("verdict", "test", "nodes", "metric", "before", "after", "ratio", "interval", "n")


def tally(rows: Sequence[Row], *verdicts: Verdict) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{counts[v]:,} {v.value}" for v in verdicts or Verdict if counts[v])


def answer(comparison: Comparison) -> str:
    """One line. It says "All clear" only when no trial failed and nothing is in doubt."""
    rows = comparison.rows
    total = count(len(rows), "series")
    margin = f"{comparison.rules.margin_pct:g}%"
    doubtful = tally(rows, Verdict.INCONCLUSIVE)
    if bad := tally(rows, *(verdict for verdict in Verdict if verdict.fails)):
        line = f"Action needed: {bad} of {total}" + (f"; {doubtful}." if doubtful else ".")
        with_worst = f"{line} Worst: {_worst(rows[0])}."
        return with_worst if len(with_worst) <= WIDTH else line
    if doubtful:
        return f"Not settled: no sure loss of {margin} or more, but {doubtful} of {total}."
    if flaky := {(row.candidate, row.key) for row in rows if row.failed_new}:
        return (
            f"No loss of {margin} or more, but some trials failed in {count(len(flaky), 'test')}."
        )
    compared = sum(row.verdict is not Verdict.NEW for row in rows)
    if not compared:
        return f"Nothing to compare: the baseline has no result for any of {total}."
    others = tally(rows, Verdict.IMPROVED, Verdict.NEW)
    clear = f"All clear: no loss of {margin} or more in {count(compared, 'series')}"
    return clear + (f" ({others})." if others else ".")


def _worst(row: Row) -> str:
    name = row.test.partition(" %")[0]
    if row.verdict is Verdict.REGRESSED and row.ratio is not None:
        return f"{name} lost {1 - row.ratio:.0%}"
    return f"{name} ({row.verdict.value})"


def legend(comparison: Comparison) -> str:
    rules = comparison.rules
    return (
        f"Ratio: performance after over before; above 1 is better. "
        f"{100 * (1 - rules.alpha):g}% intervals, method {rules.method}."
    )


@dataclass(frozen=True)
class Section:
    """One candidate against the baseline."""

    title: str
    rows: list[Row]
    #: The cells of each row, under `HEADINGS`.
    cells: list[list[str]]
    folded: str


def sections(comparison: Comparison, show_all: bool) -> list[Section]:
    """The candidate with the worst row comes first."""
    places = {row.key.place for row in comparison.rows}
    names = _short_names({row.test for row in comparison.rows})
    result = []
    for candidate in dict.fromkeys(row.candidate for row in comparison.rows):
        rows = [row for row in comparison.rows if row.candidate == candidate]
        shown, folded = (rows, []) if show_all or len(rows) <= FEW_ROWS else _fold(rows)
        title = f"{candidate} against {comparison.baseline}"
        if len(places) == 1 and rows[0].key.place:
            title += f" on {rows[0].key.place}"
        cells = [_cells(row, names[row.test], len(places) > 1) for row in shown]
        result.append(Section(title, shown, cells, tally(folded)))
    return result


def _fold(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    shown, folded = [], []
    seen: Counter[Verdict] = Counter()
    for row in rows:
        seen[row.verdict] += 1
        unremarkable = row.verdict in (Verdict.CLEARED, Verdict.MINOR) and not row.note
        needed = row.verdict.fails or row.failed_new
        if needed or (not unremarkable and seen[row.verdict] <= FEW_ROWS):
            shown.append(row)
        else:
            folded.append(row)
    return shown, folded


def _short_names(tests: set[str]) -> dict[str, str]:
    """Each test's name, less the `%key=value` settings that all its namesakes share."""
    parts = {test: test.split(" %") for test in tests}
    shared: dict[str, set[str]] = {}
    for name, *settings in parts.values():
        shared[name] = shared.get(name, set(settings)) & set(settings)
    return {
        test: " %".join([name, *(s for s in settings if s not in shared[name])])
        for test, (name, *settings) in parts.items()
    }


def _cells(row: Row, test: str, with_place: bool) -> list[str]:
    ratio = interval = ""
    if row.ratio is not None:
        ratio = _ratio(row.ratio, 3)
    elif row.change_pct is not None:
        ratio = f"{row.change_pct:+.3g}%"
    if row.ratio_low is not None:
        high = "inf" if row.ratio_high is None else _ratio(row.ratio_high, 2)
        interval = f"{_ratio(row.ratio_low, 2)}-{high}"
    return [
        row.verdict.value,
        f"{test} @{row.key.place}" if with_place and row.key.place else test,
        "" if row.nodes is None else f"{row.nodes:,}",
        f"{row.metric} ({row.unit})" if row.unit else row.metric,
        figure(row.base),
        figure(row.new),
        ratio,
        interval,
        f"{row.n_base} pairs" if row.paired else f"{row.n_base}/{row.n_new}",
    ]


def _ratio(value: float, decimals: int) -> str:
    return f"{value:.{decimals}f}" if value < 10 else f"{value:.3g}"


def changes_heading(comparison: Comparison, candidate: str) -> str:
    sides = f"from {comparison.baseline} to {candidate}"
    if candidate not in comparison.fingerprinted:
        return f"What changed on the nodes {sides} is not known: no fingerprints to compare."
    if any(change.candidate == candidate for change in comparison.environment_changes):
        return f"What changed on the nodes {sides}:"
    return f"Nothing changed in the nodes' fingerprint {sides}."


def change_lines(comparison: Comparison, candidate: str, show_all: bool) -> list[str]:
    changes = [c for c in comparison.environment_changes if c.candidate == candidate]
    with_place = len({(row.site, row.system, row.partition) for row in comparison.rows}) > 1
    # Packages come last, and a patch set can hold hundreds.
    packages = sum(change.key.startswith("package.") for change in changes)
    hidden = 0 if show_all else max(0, packages - FEW_PACKAGES)
    lines = [_change_line(change, with_place) for change in changes[: len(changes) - hidden]]
    return lines + ([f"and {count(hidden, 'more package')} (see --all)"] if hidden else [])


def _change_line(change: Change, with_place: bool) -> str:
    before, after = change.before or "(absent)", change.after or "(absent)"
    if change.key in ("kernel.command_line", "software.modules", "variant.prefix"):
        # Long lists of words, of which few differ; if only their order does, show them whole.
        old, new = (change.before or "").split(), (change.after or "").split()
        if set(old) != set(new):
            before = " ".join(word for word in old if word not in new) or "(absent)"
            after = " ".join(word for word in new if word not in old) or "(absent)"
    place = f" @{change.system}:{change.partition}" if with_place else ""
    return f"{change.key}{place}: {before} -> {after}"
