"""The table as a file."""

import json

import pandas as pd

from shakedown.postprocess.model.spreadsheet import to_csv
from shakedown.postprocess.model.table import COLUMNS, published
from shakedown.postprocess.model.times import UTC_FORMAT


def encode(table: pd.DataFrame, output_format: str) -> bytes:
    if output_format == "parquet":
        return published(table).to_parquet(index=False)
    table = table[list(COLUMNS)]
    if output_format == "csv":
        return to_csv(table).encode(errors="backslashreplace")
    # Not pandas' own to_json, which rounds numbers.
    table = table.assign(time=table["time"].dt.strftime(UTC_FORMAT))
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return ("[\n" + ",\n".join(json.dumps(row) for row in rows) + "\n]\n").encode()
