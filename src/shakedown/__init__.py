"""Shakedown: did a change make the machine slower, by how much, and with what confidence?

The names in `__all__` are the whole public API (docs/python.md). Every submodule is internal.
"""

from shakedown.api import compare, load
from shakedown.errors import InputError, ShakedownError

__all__ = ["InputError", "ShakedownError", "compare", "load"]
