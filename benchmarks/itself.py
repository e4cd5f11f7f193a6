"""Real false alarms: the README's commands on this machine, with nothing changed in between.

python benchmarks/itself.py DIRECTORY

It takes about two hours, on a machine that does nothing else. Started again, it continues.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from measuring import SHAKEDOWN

PAIRS = 20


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


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
