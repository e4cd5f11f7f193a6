"""Keeping the peak of memory near the size of the table."""

import ctypes

_MANY_ROWS = 50_000


def release_after(rows: int) -> None:
    """glibc keeps the holes that work on so many rows leaves, though no column fits in them."""
    if rows > _MANY_ROWS and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
