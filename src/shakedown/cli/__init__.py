"""The `shakedown` command: options and printing only."""

from shakedown.cli.entry import main, shakedown

__all__ = ["main", "shakedown"]
