"""What a site says of a partition in `extras["shakedown"]` (docs/sites.md)."""

import difflib
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shakedown.errors import InputError

FEATURES = ("gpu", "knl")
SETTINGS = ("small", "production")
BUILD_SYSTEMS = ("Make", "CMake", "Autotools")


@dataclass(frozen=True)
class FileSystem:
    name: str
    #: May hold variables, such as $USER, which the job expands.
    path: str
    #: Whether all nodes see the same files.
    shared: bool = True
    #: The capacity to ask DataWarp for, if it is a burst buffer.
    datawarp: str = ""


@dataclass(frozen=True)
class Software:
    """Where one program comes from."""

    spack: str = ""
    module: list[str] = field(default_factory=list)
    path: str = ""
    source: str = ""
    build_system: str = "Make"
    options: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    inputs: str = ""
    launcher: str = ""
    env_vars: dict[str, str] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Site:
    nodes: int = 0
    usable_nodes_command: str = ""
    memory_gib: float = 0
    collective_ranks_per_node: int = 0
    max_job_minutes: int = 0
    max_wait_minutes: int = 12 * 60
    setting: str = ""
    launcher: str = ""
    filesystems: dict[str, FileSystem] = field(default_factory=dict)
    inputs: str = ""
    software: dict[str, Software] = field(default_factory=dict)
    spack_env: str = ""
    spack_repos: list[str] = field(default_factory=list)
    stack: str = ""


def read_site(where: str, extras: Mapping[str, Any], features: Collection[str] = ()) -> Site:
    for name, right in misspelt(features, FEATURES):
        raise InputError(
            f"{where}: the feature {name!r} looks like {right!r}; "
            f"correct it or, if it is the site's own, list {right!r} too"
        )
    for name, right in misspelt(extras, ["shakedown"]):
        raise InputError(f"{where}: extras has {name!r}; write {right!r}")
    where = f"{where}: extras['shakedown']"
    given = _checked(where, extras.get("shakedown", {}), Site())
    _choose(f"{where}['setting']", given.get("setting", SETTINGS[0]), SETTINGS)
    for key, read in (("filesystems", _file_system), ("software", _software)):
        entries = given.get(key, {}).items()
        given[key] = {n: read(f"{where}[{key!r}][{n!r}]", n, entry) for n, entry in entries}
    return Site(**given)


def misspelt(names: Collection[str], known: Collection[str]) -> Iterable[tuple[str, str]]:
    """Names that are nearly a known one, which is itself absent. Others may be the site's own."""
    absent = sorted(set(known) - set(names))
    for name in sorted(set(names) - set(known)):
        shuffled = [right for right in absent if sorted(right) == sorted(name.lower())]
        if close := shuffled or difflib.get_close_matches(name.lower(), absent, 1, 0.8):
            yield name, close[0]


def local_path(text: str) -> Path:
    """A path from the configuration, as seen from where Shakedown runs."""
    return Path(os.path.expandvars(text)).expanduser().absolute()


def _file_system(where: str, name: str, entry: Any) -> FileSystem:
    if not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"{where}: name a file system with letters, digits, '.', '-' and '_'")
    entry = {"path": entry} if isinstance(entry, str) else entry
    given = _checked(where, entry, FileSystem("", ""), but="name")
    if not given.get("path", "").startswith(("/", "$")):
        raise InputError(f"{where} needs a path that starts with / or with a variable")
    if not re.fullmatch(r"[\w.]*", given.get("datawarp", "")):
        raise InputError(f"{where}['datawarp'] is a capacity, such as '200GiB'")
    return FileSystem(name, **given)


def _software(where: str, _name: str, entry: Any) -> Software:
    given = _checked(where, entry, Software())
    if len(origins := [key for key in ("spack", "path", "source") if key in given]) > 1:
        raise InputError(f"{where} has both {origins[0]!r} and {origins[1]!r}; keep one")
    _choose(f"{where}['build_system']", given.get("build_system", "Make"), BUILD_SYSTEMS)
    for name in given.get("env_vars", {}):
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise InputError(f"{where}['env_vars']: {name!r} is not the name of a variable")
    return Software(**given)


def _choose(where: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{where} is {value!r}; write {' or '.join(choices)}")


def _checked(where: str, entry: Any, defaults: object, but: str = "") -> dict[str, Any]:
    """The entry's keys and values, once each is known and of its default's kind."""
    if not isinstance(entry, dict):
        raise InputError(f"{where} is {entry!r}; write a dictionary")
    known = {key: value for key, value in vars(defaults).items() if key != but}
    given = {}
    for key, value in entry.items():
        if key not in known:
            close = difflib.get_close_matches(str(key), known, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"it takes {', '.join(known)}"
            raise InputError(f"{where} has the unknown key {key!r}; {advice}")
        kind = type(known[key])
        value = [value] if kind is list and isinstance(value, str) else value
        kinds = (int, float) if key == "memory_gib" else (kind,)
        if type(value) not in kinds or (
            isinstance(value, int | float) and kind is int and value <= 0
        ):
            wanted = {int: "a number above 0", str: "text", bool: "True or False"}
            raise InputError(
                f"{where}[{key!r}] is {value!r}; write {wanted.get(kind, f'a {kind.__name__}')}"
            )
        given[key] = value
    return given
