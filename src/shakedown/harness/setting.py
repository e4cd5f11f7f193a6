"""A check's sizes: one value for a laptop, one for a cluster."""

from typing import Any

from reframe.core.builtins import variable


class Setting(int):
    """The small value, carrying the production one. A value given with -S is both."""

    production: int

    def __new__(cls, small: int | str, production: int | None = None) -> "Setting":
        self = super().__new__(cls, small)
        self.production = int(self) if production is None else production
        return self


def setting(small: int, production: int) -> Any:
    """A test variable that changes the work, and so becomes part of the test's name."""
    return variable(Setting, value=Setting(small, production), loggable=False)
