"""A view as JSON."""

import json
import sys
from collections.abc import Iterator

from shakedown.postprocess.views.view import View


def write(view: View, _show_all: bool) -> None:
    members = [f"  {json.dumps(key)}: {_encode(value)}" for key, value in view.document().items()]
    sys.stdout.write("{\n" + ",\n".join(members) + "\n}\n")


def _encode(value: object) -> str:
    if isinstance(value, Iterator):
        # Many rows, one to a line: indenting them too would take five times as long.
        rows = map(json.JSONEncoder(allow_nan=False).encode, value)
        return "[\n    " + ",\n    ".join(rows) + "\n  ]"
    return json.dumps(value, indent=2, allow_nan=False, default=list).replace("\n", "\n  ")
