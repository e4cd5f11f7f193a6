"""What the formats for people have in common: the answer, the rows to show, and their cells."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shakedown.postprocess import categories
from shakedown.postprocess.comparison import Comparison
from shakedown.postprocess.comparison.advice import FLAGS
from shakedown.postprocess.comparison.rows import Row, each_row
from shakedown.postprocess.comparison.series import Named, place_of
from shakedown.postprocess.comparison.verdicts import Verdict
from shakedown.postprocess.fingerprints import Change
from shakedown.postprocess.stats.arrays import Mask
from shakedown.postprocess.table import PLACE, SERIES
from shakedown.terminal import WIDTH
from shakedown.text import count, figure

#: A comparison this small is shown whole. A larger one shows this many rows of each verdict
#: that does not fail it, more of those that do, and folds away those with nothing to say.
FEW_ROWS, MANY_ROWS = 10, 50
FEW_PACKAGES = 10

HEADINGS = ("verdict", "test", "nodes", "metric", "before", "after", "ratio", "interval", "n")

_DRIFT_FROM = {
    "runs": "measured between the runs",
    "history": "measured in the store's history",
    "pooled": "measured on the other series",
    "default": "assumed; several runs of several trials would measure it",
    "option": "given with --drift",
}


def tally(verdicts: "pd.Series[str]", *wanted: Verdict) -> str:
    counts = verdicts.value_counts()
    return ", ".join(f"{counts[v.value]:,} {v.value}" for v in wanted or Verdict if counts[v.value])


def answer(comparison: Comparison) -> str:
    """One line. It says "All clear" only when no trial failed and nothing is in doubt."""
    rows = comparison.rows
    verdicts, total = rows["verdict"], count(len(rows), "series")
    margin = f"{comparison.rules.margin_pct:g}%"
    doubtful = tally(verdicts, Verdict.INCONCLUSIVE)
    if bad := tally(verdicts, *(verdict for verdict in Verdict if verdict.fails)):
        line = f"Action needed: {bad} of {total}" + (f"; {doubtful}." if doubtful else ".")
        with_worst = f"{line} Worst: {_worst(rows.iloc[0])}."
        return with_worst if len(with_worst) <= WIDTH else line
    if doubtful:
        return f"Not settled: no sure loss of {margin} or more, but {doubtful} of {total}."
    if flaky := len(
        rows.loc[rows["failed_new"] > 0, ["candidate", *SERIES[:-1]]].drop_duplicates()
    ):
        return f"No loss of {margin} or more, but some trials failed in {count(flaky, 'test')}."
    compared = int((verdicts != Verdict.NEW.value).sum())
    if not compared:
        return f"Nothing to compare: the baseline has no result for any of {total}."
    others = tally(verdicts, Verdict.IMPROVED, Verdict.NEW)
    clear = f"All clear: no loss of {margin} or more in {count(compared, 'series')}"
    return clear + (f" ({others})." if others else ".")


def _worst(row: "pd.Series[str]") -> str:
    name = row["test"].partition(" %")[0]
    if row["verdict"] == Verdict.REGRESSED.value and not pd.isna(row["ratio"]):
        return f"{name} lost {1 - float(row['ratio']):.0%}"
    return f"{name} ({row['verdict']})"


def remarks(row: Row) -> list[str]:
    return list(filter(None, [row.note, *map(FLAGS.__getitem__, row.flags)]))


def numbered_remarks(rows: list[Row]) -> tuple[list[str], list[str]]:
    """Each row's marks, such as `[1,3]`, and the notes that they point to."""
    texts = dict.fromkeys(text for row in rows for text in remarks(row))
    numbers = {text: number for number, text in enumerate(texts, 1)}
    marks = (",".join(map(str, sorted(numbers[text] for text in remarks(row)))) for row in rows)
    return [own and f"[{own}]" for own in marks], [f"[{n}] {text}" for text, n in numbers.items()]


def drift_lines(comparison: Comparison) -> list[str]:
    """Which allowance for drift was used."""
    rows, lines = comparison.rows, []
    for basis, words in _DRIFT_FROM.items():
        if len(drift := rows["drift_pct"][rows["drift_from"] == basis]):
            sizes = "-".join(dict.fromkeys(f"{size:.1f}" for size in (drift.min(), drift.max())))
            which = (
                ""
                if len(drift) == rows["drift_pct"].count()
                else f" in {count(len(drift), 'series')}"
            )
            lines.append(f"Drift allowed{which}: {sizes}% a run, {words}.")
    if paired := int(rows["paired"].sum()):
        lines.append(f"Compared pair by pair, in which drift cancels: {count(paired, 'series')}.")
    return lines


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


class Names:
    """What some rows' tests are called: as briefly as still tells them apart."""

    def __init__(self, rows: pd.DataFrame) -> None:
        places = rows[PLACE].iloc[categories.number_groups(rows, PLACE)[1]].to_numpy().tolist()
        #: The place that all tests share, if they do.
        self.only_place = place_of(*places[0]) if len(places) == 1 else None
        self._short = _short_names(rows["test"].unique())

    def test(self, row: Named) -> str:
        name = self._short[row.test]
        return f"{name} @{row.place}" if self.only_place is None and row.place else name

    def title(self, row: Named) -> str:
        size = "" if row.nodes is None else count(row.nodes, "node")
        return ", ".join(filter(None, [self.test(row), size, row.metric]))

    def series(self, row: Named) -> list[str]:
        """The cells for the headings test, nodes and metric."""
        metric = f"{row.metric} ({row.unit})" if row.unit else row.metric
        return [self.test(row), "" if row.nodes is None else f"{row.nodes:,}", metric]


def sections(comparison: Comparison, show_all: bool) -> list[Section]:
    """The candidate with the worst row comes first."""
    names, result = Names(comparison.rows), []
    for candidate in comparison.rows["candidate"].unique():
        own = (comparison.rows["candidate"] == candidate).to_numpy()
        shown = own if show_all or own.sum() <= FEW_ROWS else _unfolded(comparison.rows, own)
        title = f"{candidate} against {comparison.baseline}"
        title += f" on {names.only_place}" if names.only_place else ""
        rows = each_row(comparison.rows[shown])
        folded = tally(comparison.rows["verdict"][own & ~shown])
        result.append(Section(title, rows, [cells(row, names) for row in rows], folded))
    return result


def _unfolded(rows: pd.DataFrame, own: Mask) -> Mask:
    shown = np.zeros(len(rows), bool)
    noisier = categories.lookup(rows["flags"], lambda flags: "noisier" in flags)
    remarkable = (rows["note"] != "").to_numpy() | noisier
    for verdict in Verdict:
        chosen = own & (rows["verdict"] == verdict.value).to_numpy()
        if verdict in (Verdict.CLEARED, Verdict.MINOR):
            chosen &= remarkable
        shown[np.flatnonzero(chosen)[: MANY_ROWS if verdict.fails else FEW_ROWS]] = True
    shown[np.flatnonzero(own & ~shown & (rows["failed_new"] > 0).to_numpy())[:FEW_ROWS]] = True
    return shown


def _short_names(tests: Iterable[str]) -> dict[str, str]:
    """Each test's name, less the `%key=value` settings that all its namesakes share."""
    parts = {test: test.split(" %") for test in tests}
    shared: dict[str, set[str]] = {}
    for name, *settings in parts.values():
        shared[name] = shared.get(name, set(settings)) & set(settings)
    return {
        test: " %".join([name, *(s for s in settings if s not in shared[name])])
        for test, (name, *settings) in parts.items()
    }


def cells(row: Row, names: Names) -> list[str]:
    moved = "" if row.change_pct is None else f"{row.change_pct:+.3g}%"
    return [
        row.verdict.value,
        *names.series(row),
        figure(row.base),
        figure(row.new),
        ratio(row.ratio) or moved,
        interval(row.ratio_low, row.ratio_high),
        f"{row.n_base} pairs" if row.paired else f"{row.n_base}/{row.n_new}",
    ]


def ratio(value: float | None, decimals: int = 3) -> str:
    if value is None:
        return ""
    return f"{value:.{decimals}f}" if value < 10 else f"{value:.3g}"


def interval(low: float | None, high: float | None, decimals: int = 2) -> str:
    return "" if low is None else f"{ratio(low, decimals)}-{ratio(high, decimals) or 'inf'}"


def changes_heading(comparison: Comparison, candidate: str) -> str:
    sides = f"from {comparison.baseline} to {candidate}"
    if candidate not in comparison.fingerprinted:
        return f"What changed on the nodes {sides} is not known: no fingerprints to compare."
    if any(change.candidate == candidate for change in comparison.environment_changes):
        return f"What changed on the nodes {sides}:"
    return f"Nothing changed in the nodes' fingerprint {sides}."


def change_lines(comparison: Comparison, candidate: str, show_all: bool) -> list[str]:
    changes = [c for c in comparison.environment_changes if c.candidate == candidate]
    with_place = len(categories.number_groups(comparison.rows, PLACE[:-1])[1]) > 1
    # Packages come last, and a patch set can hold hundreds.
    packages = sum(change.key.startswith(("spack.", "package.")) for change in changes)
    hidden = 0 if show_all else max(0, packages - FEW_PACKAGES)
    lines = [change_line(change, with_place) for change in changes[: len(changes) - hidden]]
    return lines + ([f"and {count(hidden, 'more package')} (see --all)"] if hidden else [])


def change_line(change: Change, with_place: bool) -> str:
    place = f" @{change.system}:{change.partition}" if with_place else ""
    return f"{change.key}{place}: " + " -> ".join(changed_words(change))


def changed_words(change: Change) -> tuple[str, str]:
    before, after = change.before or "(absent)", change.after or "(absent)"
    if change.key in ("kernel.command_line", "software.modules", "variant.prefix"):
        # Long lists of words, of which few differ; if only their order does, show them whole.
        old, new = (change.before or "").split(), (change.after or "").split()
        if set(old) != set(new):
            before = " ".join(word for word in old if word not in new) or "(absent)"
            after = " ".join(word for word in new if word not in old) or "(absent)"
    return before, after
