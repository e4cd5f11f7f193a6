"""Stepping into a method of one of ReFrame's objects, where it offers no hook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def around(instance: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Meanwhile a call of the method goes to the wrapper, with the method as its first argument."""
    setattr(instance, name, partial(wrapper, getattr(instance, name)))
    try:
        yield
    finally:
        delattr(instance, name)
