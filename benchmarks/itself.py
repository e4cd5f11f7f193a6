"""Real false alarms: the README's commands on this machine, with nothing changed in between.

python benchmarks/itself.py DIRECTORY

It takes over an hour, on a machine that does nothing else. Started again, it continues.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from measuring import SHAKEDOWN
from real import slowed

from shakedown import api

PAIRS = 20
LOSSES = (0.1, 0.25, 0.5)


def shakedown(*words: object, cwd: Path) -> dict:
    command = [SHAKEDOWN, *map(str, words), "--format", "json"]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def measure(directory: Path, *options: object, after: Path | None = None) -> dict:
    """One run, in a store that holds nothing else but the run that it comes `after`."""
    summary = directory / "summary.json"
    if not summary.exists():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        if after:
            shutil.copytree(after / "store", directory / "store")
        run = ["run", "--label", directory.name, "--store", "store", *options]
        summary.write_text(json.dumps(shakedown(*run, cwd=directory)))
    return json.loads(summary.read_text())


def compare(before: Path, after: Path) -> dict:
    both = after / "both"
    for side in (before, after):
        shutil.copytree(side / "store", both, dirs_exist_ok=True)
    return shakedown("compare", before.name, after.name, "--store", both, cwd=after)


def planted(before: Path, after: Path, loss: float) -> list[str]:
    """Each test's verdict if it alone loses. This shows that the comparison can fail."""
    table, verdicts = api.load(before.name, after.name, store=after / "both"), []
    for test in table["test"].unique():
        lost = (table["test"] == test) & (table["label"] == after.name)
        rows = api.compare(slowed(table, lost, loss))
        verdicts += list(rows.loc[rows["test"] == test, "verdict"])
    return verdicts


def report(name: str, comparisons: list[dict]) -> None:
    rows = [row for comparison in comparisons for row in comparison["rows"]]
    failed = sum(comparison["failed"] for comparison in comparisons)
    clear = sum(comparison["answer"].startswith("All clear") for comparison in comparisons)
    trials = sum(row["n_new"] for row in rows) / len(rows)
    print(f"{name}: {failed} of {len(comparisons)} fail, {clear} all clear, {trials:.1f} trials")
    print(f"  {dict(Counter(row['verdict'] for row in rows))}")
    print(
        f"  median run-to-run variation {sorted(r['drift_pct'] for r in rows)[len(rows) // 2]:.1f}%"
    )


def main(root: Path) -> None:
    runs, adaptive = [root / f"run{number}" for number in range(PAIRS + 1)], []
    for number, run in enumerate(runs[:-1]):
        measure(run)
        against = measure(root / f"against{number}", "--against", run.name, after=run)
        adaptive.append(against["comparison"])
    measure(runs[-1])
    report("default runs", list(map(compare, runs, runs[1:])))
    report("--against", adaptive)
    for loss in LOSSES:
        verdicts = Counter(v for pair in pairwise(runs) for v in planted(*pair, loss))
        print(f"default runs with a loss of {loss:.0%}: {dict(verdicts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
