"""A simulated study in the shape of Oak Ridge's: four systems, every code, every size."""

import numpy as np
import pandas as pd

SYSTEMS = {"titan": 18688, "eos": 736, "percival": 168, "cumulus": 112}
CODES = ["gtc", "s3d", "lammps", "nwchem", "lsms", "milc", "hpl", "hpcg", "ior"]
COLLECTIVES = ["allreduce", "alltoall", "bcast", "gather", "reduce", "scatter", "allgather"]
COLLECTIVES += ["reduce_scatter", "mbw_mr", "multi_lat"]


def four_systems(trials=10):
    """Some 5,000 series. LAMMPS and MILC lose with size, and Cumulus's GTC breaks."""
    rng, rows = np.random.default_rng(2018), []
    for system, whole in SYSTEMS.items():
        for nodes in [1, 2, *(int(whole * share) for share in (0.1, 0.25, 0.5, 1))]:
            for code in CODES:
                growing = {"lammps": 0.008, "milc": 0.02}.get(code, 0) * np.log2(nodes)
                loss, noise = growing + 0.1 * (code == "ior"), 0.2 if code == "nwchem" else 0.02
                rows.append((system, code, code.capitalize(), nodes, "time", "s", loss, noise))
            for name in COLLECTIVES:
                for power in range(21):
                    what = "osu", f"OsuCollective %benchmark={name}", nodes, f"latency_{2**power}"
                    rows.append((system, *what, "us", 0.15 / (1 + power) * (name == "bcast"), 0.03))
    columns = ["system", "code", "test", "nodes", "metric", "unit", "loss", "noise"]
    table = pd.DataFrame(rows, columns=columns).loc[np.arange(len(rows)).repeat(trials)]
    loss, noise = table.pop("loss"), table.pop("noise")
    table = pd.concat(
        table.assign(label=label, value=100 * rng.lognormal(loss * patched, noise), result="pass")
        for patched, label in enumerate(("before", "after"))
    ).reset_index(drop=True)
    broken = table.eval("system == 'cumulus' and code == 'gtc' and label == 'after'")
    table.loc[broken, ["metric", "unit", "value", "result"]] = ["", "", np.nan, "fail"]
    return table.assign(note=np.where(broken, "the node crashed", ""))
