"""The store: a directory of immutable, versioned files that needs no lock (docs/store.md)."""

from shakedown.postprocess.store.store import Store

__all__ = ["Store"]
