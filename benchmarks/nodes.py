"""How often `nodes` names exactly the slow nodes, and what a whole Titan costs.

python benchmarks/nodes.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import SHAKEDOWN, cost

from shakedown.postprocess.analysis.nodes.screening import MARGIN_PCT, screen
from shakedown.postprocess.model.rules import Rules
from shakedown.postprocess.readers.tidy import read_frame

MACHINES, SLOW = 300, 10


def machine(rng: np.random.Generator, nodes: int, trials: int) -> tuple[pd.DataFrame, set[str]]:
    """Nodes that differ by 1%, with trials that add 0.5% if there are several."""
    names = np.array([f"nid{node:05}" for node in range(nodes)])
    levels, slow = rng.normal(100, 1, nodes), rng.choice(nodes, SLOW, replace=False)
    levels[slow] *= 1.08
    values = levels.repeat(trials) * rng.normal(1, 0.005 * (trials > 1), nodes * trials)
    table = pd.DataFrame({"nodelist": names.repeat(trials), "value": values})
    return table.assign(test="t", metric="time", unit="s", nodes=1), set(names[slow])


def main() -> None:
    rng, missed, wronged = np.random.default_rng(2018), [], []
    for _ in range(MACHINES):
        table, slow = machine(rng, 1000, 1)
        found = screen(read_frame(table, "t"), Rules(margin_pct=MARGIN_PCT), "", {})
        named = {each.node for each in found.slow}
        missed.append(len(slow - named))
        wronged.append(len(named - slow))
    exact = np.mean(np.add(missed, wronged) == 0)
    print(
        f"{MACHINES} machines of 1,000 nodes, {SLOW} of them 8% slow: exactly right in {exact:.1%}"
    )
    print(f"slow nodes missed: {sum(missed)}; healthy nodes named: {sum(wronged)}")
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "titan.csv")
        machine(rng, 18688, 3)[0].to_csv(file, index=False)
        nodes, export = (cost(SHAKEDOWN, name, file).seconds for name in ("nodes", "export"))
    print(f"18,688 nodes: {nodes:.1f} s of CPU, {nodes / export:.2f} times export's")


if __name__ == "__main__":
    main()
