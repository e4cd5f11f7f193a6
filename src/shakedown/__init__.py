"""Shakedown: did a change make the machine slower, by how much, and how sure is that?

The names in `__all__` are the whole public API (docs/python.md). Every submodule is internal.
"""

from typing import TYPE_CHECKING, Any

from shakedown.errors import InputError, ShakedownError

if TYPE_CHECKING:
    from shakedown.postprocess.api import compare, load

__all__ = ["InputError", "ShakedownError", "compare", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line and the checks start without pandas.
    if name in __all__:
        from shakedown.postprocess import api

        return getattr(api, name)
    raise AttributeError(f"module 'shakedown' has no attribute {name!r}")
