"""A check's sizes: one value for a laptop, one for a cluster."""

from collections.abc import Iterable, Mapping
from typing import Any

from reframe.core.builtins import variable

from shakedown.errors import InputError
from shakedown.job.spec import JobSpec
from shakedown.testname import TestName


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


def _variables(check: Any) -> list[str]:
    # Reading ReFrame's deprecated `variables` would print a warning.
    return [name for name in type(check).var_space if name != "variables"]


def values_of(check: Any) -> dict[str, Setting]:
    values = {name: getattr(check, name, None) for name in _variables(check)}
    return {name: value for name, value in values.items() if isinstance(value, Setting)}


def check_names(check: Any, of_site: Iterable[str], classes: Iterable[Any]) -> None:
    """One code's checks have different variables, so only one that none has is a mistake."""
    known = {name for cls in classes if cls.code == check.code for name in cls.var_space}
    if unknown := sorted(set(of_site) - known):
        raise InputError(f"software[{check.code!r}]['variables']: no check has {unknown[0]!r}")


def resolve(
    check: Any, is_small: bool, of_site: Mapping[str, Any], requested: JobSpec | None
) -> dict[str, Any]:
    """The values for a check's variables: a repeated job's, else the site's, else its own."""
    settings = values_of(check)
    values: dict[str, Any] = {
        name: Setting(value if is_small else value.production) for name, value in settings.items()
    }
    given = {**of_site, **dict(TestName.parse(requested.test).settings if requested else ())}
    for name in given.keys() & _variables(check):
        values[name] = type(getattr(check, name))(given[name])
    for name in [*settings, "threads"]:
        if (value := values.get(name, getattr(check, name))) < 1:
            raise InputError(f"{name} is {value}; give 1 or more")
    return values
