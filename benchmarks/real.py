"""False alarms and losses found on measurements of real machines, beside simpler rules.

python benchmarks/real.py DIRECTORY [PYTHON]

DIRECTORY holds gzipped CSVs of Shakedown's table: runs-* with several trials a run, daily-* with
one, and nodes-* with the runs `screen` and `check`. Runs sort by name in order of time. PYTHON is
an interpreter that has `apache-otava`.
"""

import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from history import OTAVA

from shakedown.postprocess.analysis.acceptance.learning import as_margins
from shakedown.postprocess.analysis.compare.comparison import (
    Background,
    Comparison,
    compare_results,
)
from shakedown.postprocess.analysis.history.history import find_history
from shakedown.postprocess.analysis.nodes.screening import MARGIN_PCT, screen
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.model.status import Status
from shakedown.postprocess.readers.margins import read_margins
from shakedown.postprocess.readers.tidy import read_frame

#: By name: the runs on each side, and the earlier runs that are known.
DESIGNS = {"one run": (1, 0), "one run, with history": (1, 10), "three runs": (3, 0)}
SPLITS, LOSS, WINDOW, STEP_AT = 12, 0.10, 30, 20
#: An alarm is false unless the next five runs stay this far below the five before.
LASTING = np.log(0.975)


def machines(directory: Path, *kinds: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for file in sorted(file for kind in kinds for file in directory.glob(f"{kind}-*.csv.gz")):
        table = pd.read_csv(file).drop(columns="build", errors="ignore")
        table["test"] += " " + table["metric"]
        for _, rows in table.groupby("system"):
            yield file.name.removesuffix(".csv.gz").partition("-")[2], rows


def speeds(table: pd.DataFrame) -> pd.DataFrame:
    """Logarithms, with a row for each series and a column for each run."""
    logs = np.log(table["value"]) * table["better"].map({"higher": 1, "lower": -1})
    return table.assign(speed=logs).pivot_table("speed", "test", "run", aggfunc="median")


def slowed(table: pd.DataFrame, rows: pd.Series, loss: float = LOSS) -> pd.DataFrame:
    factors = table["better"].astype(str).map({"higher": 1 - loss, "lower": 1 / (1 - loss)})
    return table.assign(value=table["value"] * factors.where(rows, 1))


def compare(sides: pd.DataFrame, earlier: pd.DataFrame, rules: Rules) -> Comparison:
    history = read_frame(earlier, "earlier").table if len(earlier) else None
    return compare_results(read_frame(sides, "sides"), "before", rules, None, Background(history))


def alarms(sides: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """By series, whether each rule raises an alarm, and whether Shakedown clears it."""
    ours, welch = (
        compare(sides, earlier, Rules(method)).rows.astype({"test": str}).set_index("test")
        for method in ("auto", "welch")
    )
    return pd.DataFrame(
        {
            "Shakedown": ours["verdict"].isin(["regressed", "suspect"]),
            "Welch": (welch["p_value"] < 0.05) & (welch["ratio"] < 1),
            "threshold": welch["ratio"] <= 0.95,
            "cleared": ours["verdict"].isin(["cleared", "minor", "improved"]),
        }
    )


def splits(table: pd.DataFrame, each: int, known: int) -> Iterator[tuple]:
    """The two sides, the earlier runs, and whether each series' loss lasted."""
    levels = speeds(table)
    runs = list(levels.columns)
    places = np.arange(each + min(known, 4), len(runs) - each + 1)
    for at in (
        np.unique(np.quantile(places, np.linspace(0, 1, SPLITS)).round()) if len(places) else ()
    ):
        at = int(at)
        before, after = runs[at - each : at], runs[at : at + each]
        tests = levels[before + after].dropna().index
        if len(tests) < 4:
            continue
        own = table[table["test"].isin(tests)]
        sides = own[own["run"].isin(before + after)]
        sides = sides.assign(label=np.where(sides["run"].isin(before), "before", "after"))
        earlier = own[own["run"].isin(runs[max(at - each - known, 0) : at - each])]
        past, future = runs[max(at - each - 5, 0) : at - each], runs[at + each : at + each + 5]
        change = levels[future].median(axis=1) - levels[past].median(axis=1)
        yield sides, earlier, change[tests] <= LASTING


def comparisons(directory: Path) -> None:
    rng, false, found = np.random.default_rng(2018), [], []
    for data, table in machines(directory, "runs", "daily"):
        for design, (each, known) in DESIGNS.items():
            for sides, earlier, lasted in splits(table, each, known):
                names = {"design": design, "data": data}
                unchanged = alarms(sides, earlier).drop(columns="cleared")
                false.append(unchanged.mul(~lasted, axis=0).assign(**names))
                # A different tenth of the series loses each time.
                for tenth in np.array_split(rng.permutation(lasted.index), 10)[:3]:
                    lost = sides["test"].isin(tenth) & (sides["label"] == "after")
                    found.append(alarms(slowed(sides, lost), earlier).loc[tenth].assign(**names))
    false_rates, found_rates = (
        pd.concat(x).groupby(["design", "data"]).mean() for x in (false, found)
    )
    both = {"false alarms in 200": 200 * false_rates, "10% losses, %": 100 * found_rates}
    print(pd.concat(both, axis=1).round(1).to_string())


def learnt_margins(directory: Path, scratch: Path) -> None:
    """Three runs a side, with margins learnt from the ten runs before them."""
    for data, table in machines(directory, "runs"):
        clear, margins = [], []
        for sides, earlier, _ in splits(table, 3, 10):
            if earlier["run"].nunique() == 10:
                scratch.write_text(as_margins(read_frame(earlier, "earlier"), Rules())[0])
                learnt = replace(Rules(), margins=read_margins(scratch))
                results = [compare(sides, earlier[:0], rules) for rules in (Rules(), learnt)]
                clear.append([result.status is Status.CLEAR for result in results])
                margins.append(results[1].rows["margin_pct"].median())
        if clear:
            plain, with_learnt = np.sum(clear, axis=0)
            print(
                f"{data}: of {len(clear)} comparisons, {plain} are all clear at 5%, and "
                f"{with_learnt} with learnt margins, whose median is {np.median(margins):g}%"
            )


def our_losses(windows: np.ndarray) -> list[list[int]]:
    """The first run of each new loss in each row of times."""
    test, run = (index.ravel() for index in np.indices(windows.shape))
    times = pd.date_range("2016-01-04", periods=WINDOW, freq="7D", tz="UTC")[run]
    columns = {"test": test, "run": run, "time": times, "value": windows.ravel()}
    table = pd.DataFrame(columns).assign(metric="time", unit="s")
    traces = find_history(read_frame(table, "t"), Rules(), []).traces
    traces.sort(key=lambda trace: int(trace.timeline.name.test))
    return [[int(c.run) for c in trace.changes if c.status == "new"] for trace in traces]


def otavas_losses(windows: np.ndarray) -> list[list[int]]:
    """Its change points that lost 5%, where the last level is still that much worse."""
    text = json.dumps(windows.tolist()).encode()
    found = json.loads(subprocess.check_output([sys.argv[2], "-c", OTAVA], input=text))
    losses = []
    for times, steps in zip(windows, found, strict=True):
        means = [stretch.mean() for stretch in np.split(times, steps)]
        lost = [means[n] / min(means[n + 1], means[-1]) <= 0.95 for n in range(len(steps))]
        losses.append([at for at, is_lost in zip(steps, lost, strict=True) if is_lost])
    return losses


def histories(directory: Path) -> None:
    rng, by_data, rates = np.random.default_rng(2018), {}, {}
    for data, table in machines(directory, "runs", "daily"):
        for _, series in speeds(table).iterrows():
            times = np.exp(-series.dropna().to_numpy())
            for start in range(0, len(times) - WINDOW + 1, WINDOW // 2):
                by_data.setdefault(data, []).append(times[start : start + WINDOW])
    finders = {"Shakedown": our_losses} | ({"Otava": otavas_losses} if sys.argv[2:] else {})
    for data, windows in by_data.items():
        shuffled = rng.permuted(np.array(windows), axis=1)
        stepped = np.array(windows) / np.where(np.arange(WINDOW) >= STEP_AT, 1 - LOSS, 1)
        rates[data] = {("windows", ""): len(windows)}
        for name, find in finders.items():
            dated = [any(abs(at - STEP_AT) <= 2 for at in losses) for losses in find(stepped)]
            rates[data]["shuffled, alarm %", name] = 100 * np.mean(list(map(bool, find(shuffled))))
            rates[data]["10% step found %", name] = 100 * np.mean(dated)
    table = pd.DataFrame(rates).T.sort_index(axis=1)
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


def screenings(directory: Path) -> None:
    for _, table in machines(directory, "nodes"):
        times = table.pivot_table("value", "nodelist", "run", aggfunc="median").dropna()
        slow = set(times.index[(times.median() / times <= 0.97).all(axis=1)])
        table = table[table["nodelist"].isin(times.index)]
        line = f"{table['system'].iloc[0]}: {len(times)} nodes, {len(slow)} slow in both runs"
        for name, rows in (("one run", table[table["run"] == "screen"]), ("both", table)):
            found = screen(read_frame(rows, "t"), Rules(margin_pct=MARGIN_PCT), "", {})
            named, listed = ({job.node for job in jobs} for jobs in (found.slow, found.retest))
            line += f"; from {name}, {len(named & slow)} of {len(named)} named"
            line += f" and {len(listed & slow)} of {len(listed)} listed are those"
        print(line)


if __name__ == "__main__":
    logging.getLogger("shakedown").setLevel(logging.ERROR)
    comparisons(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as temporary:
        learnt_margins(Path(sys.argv[1]), Path(temporary, "margins.yaml"))
    histories(Path(sys.argv[1]))
    screenings(Path(sys.argv[1]))
