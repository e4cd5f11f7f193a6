"""Small pieces of wording shared by messages and tables."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """`1 trial`, `2,000 trials`, `3 series`."""
    return f"{number:,} {noun}" + ("" if number == 1 or noun.endswith("s") else "s")


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def printable(text: str) -> str:
    """Spell out control characters, which could steer a terminal or break XML."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
