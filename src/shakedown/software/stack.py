"""The stack: the directory where a partition's software is built once and then left alone."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from shakedown import serialization
from shakedown.errors import InputError
from shakedown.files import write_atomically
from shakedown.site.extras import Site, local_path
from shakedown.software.build import Build

MANIFEST_FILE = "installed.json"


@dataclass(frozen=True)
class Installed:
    """A Spack package, described so that a job needs no Spack."""

    prefix: str
    #: Shell commands that set up its environment.
    exports: list[str]
    #: For the fingerprint: its dependencies, and the lock file's checksum.
    facts: dict[str, str]
    lock: str


@dataclass(frozen=True)
class Requirements:
    """What `shakedown stack` has to provide for a check."""

    stack: str = ""
    spack_env: str = ""
    spack_repos: list[str] = field(default_factory=list)
    specs: list[str] = field(default_factory=list)
    build: Build | None = None
    #: The commands that load the build's environment.
    setup: list[str] = field(default_factory=list)


def stack_directory(site: Site, partition: str) -> Path:
    data_home = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return local_path(site.stack or f"{data_home}/shakedown/stack") / partition.replace(":", "-")


def read_manifest(stack: Path) -> dict[str, Installed]:
    """What `shakedown stack` installed, by the spec that asked for it."""
    file = stack / MANIFEST_FILE
    try:
        specs = json.loads(file.read_bytes())["specs"] if file.exists() else {}
        return serialization.load(dict[str, Installed], specs, "specs")
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{file}: damaged ({error}); remove it and run `shakedown stack`"
        ) from error


def write_manifest(stack: Path, installed: dict[str, Installed]) -> None:
    content = json.dumps({"version": 1, "specs": serialization.dump(installed)}, indent=1)
    write_atomically(stack / MANIFEST_FILE, content.encode())
