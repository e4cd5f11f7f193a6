"""One module a code, each with a pure `parse(text) -> Reading` that raises `BadOutput`."""

import importlib
import pkgutil
from collections.abc import Iterable
from pathlib import Path

from shakedown.errors import InputError
from shakedown.reading import Reading


def codes() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))


def parse(code: str, text: str) -> Reading:
    if code not in codes():
        raise InputError(f"no parser for {code!r}; choose from {', '.join(codes())}")
    module = importlib.import_module(f"{__name__}.{code.replace('-', '_')}")
    reading: Reading = module.parse(text)
    return reading


def read_output(files: Iterable[Path]) -> str:
    """One execution's files as one text. Stray bytes from a crash must not hide the rest."""
    texts = (file.read_text(encoding="utf-8-sig", errors="replace") for file in files)
    return "\n".join(filter(None, texts))
