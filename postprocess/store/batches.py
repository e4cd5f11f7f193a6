"""A batch: rows of one label in a Parquet file, with their fingerprints in its metadata."""

import io
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from shakedown.postprocess.store import files
from shakedown.postprocess.store.amendments import RunKey
from shakedown.postprocess.table import Fingerprint, Results, conform

_FINGERPRINTS = b"shakedown.fingerprints"


def write(folder: Path, results: Results) -> None:
    fingerprints = json.dumps([asdict(fingerprint) for fingerprint in results.fingerprints])
    table = pa.Table.from_pandas(results.table, preserve_index=False)
    table = table.replace_schema_metadata(
        {_FINGERPRINTS: b64encode(zlib.compress(fingerprints.encode()))}
    )
    content = io.BytesIO()
    pq.write_table(table, content, compression="zstd")
    files.write(folder, content.getvalue(), "parquet")


def read(file: Path) -> Iterator[tuple[RunKey, Results]]:
    """The batch's runs. Rows that name no run go by the name of their batch."""
    table = pq.ParquetFile(io.BytesIO(files.read(file))).read()
    fingerprints = json.loads(zlib.decompress(b64decode(table.schema.metadata[_FINGERPRINTS])))
    results = Results(conform(table.to_pandas()), [Fingerprint(**f) for f in fingerprints])
    runs = results.table["run"]
    for run in runs.unique():
        key = RunKey(results.labels[0], run or f"import-{file.name[:8]}")
        yield key, results.where(runs == run)
