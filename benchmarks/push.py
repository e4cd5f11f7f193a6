"""`push` to a real Elasticsearch on loopback, beside the client's bulk helper on ready documents.

python benchmarks/push.py

It starts the server that `make test` installs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from elasticsearch import helpers
from measuring import SHAKEDOWN, cost

from shakedown.postprocess.readers.tidy import read_frame
from shakedown.postprocess.sharing import documents
from shakedown.postprocess.sharing.outgoing import Offer, Outgoing
from shakedown.postprocess.store import Store

ROWS = 100_000


def fill(directory: str) -> None:
    for label, rows in (("small", ROWS), ("large", 10 * ROWS)):
        row = np.arange(rows)
        times = pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(row, "s")
        varied = {"test": row % 100, "metric": row // 100 % 10, "run": row // 10_000, "time": times}
        table = pd.DataFrame({**varied, "value": np.random.default_rng(0).normal(100, 2, rows)})
        table = table.assign(label=label, system="eos", unit="s", nodes=1, nodelist="n1")
        Store(directory).put(read_frame(table, label))


def main(directory: str) -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    import elastic

    # In a process of its own, since a child's peak memory starts at that of its parent.
    subprocess.run([sys.executable, __file__, directory], check=True)
    os.environ.update(SHAKEDOWN_USER=elastic.USER, SHAKEDOWN_PASSWORD=elastic.PASSWORD)
    with elastic.running() as server:
        push = [SHAKEDOWN, "push", "--site=a", "--store", directory, "--url", server.url, "--index"]
        small, large = (cost(*push, x, x, repeats=1).megabytes for x in ("small", "large"))
        print(
            f"memory: {small:.0f} MB; ten times the rows: {large:.0f} MB, {large / small:.2f} times"
        )

        pieces = Outgoing(Offer(["small"], "a", (), {}, None), Store(directory))
        ready = [{"_id": name, "_source": each} for name, each in documents.documents(pieces)]
        ours, theirs = [], []
        for turn in range(3):
            server.client.indices.create(index=f"bulk{turn}", mappings=documents.MAPPINGS)
            start = time.monotonic()
            helpers.bulk(server.client, ready, index=f"bulk{turn}")
            theirs.append(time.monotonic() - start)
            start = time.monotonic()
            subprocess.run([*push, f"push{turn}", "small"], check=True, capture_output=True)
            ours.append(time.monotonic() - start)
        ratio = min(ours) / min(theirs)
        print(f"{ROWS:,} measurements: {min(ours):.1f} s, {ratio:.2f} times the bulk helper's")


if __name__ == "__main__":
    if sys.argv[1:]:
        fill(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(scratch)
