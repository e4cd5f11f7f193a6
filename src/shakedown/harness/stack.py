"""The stack: the folder where a partition's software is built once and then left alone."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from shakedown.files import write_atomically
from shakedown.harness.site import Site, local_path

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


def stack_folder(site: Site, partition: str) -> Path:
    data_home = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return local_path(site.stack or f"{data_home}/shakedown/stack") / partition.replace(":", "-")


def read_manifest(stack: Path) -> dict[str, Installed]:
    """What `shakedown stack` installed, by the spec that asked for it."""
    file = stack / MANIFEST_FILE
    specs = json.loads(file.read_bytes())["specs"] if file.exists() else {}
    return {spec: Installed(**fields) for spec, fields in specs.items()}


def write_manifest(stack: Path, installed: dict[str, Installed]) -> None:
    specs = {spec: asdict(package) for spec, package in installed.items()}
    content = json.dumps({"version": 1, "specs": specs}, indent=1)
    write_atomically(stack / MANIFEST_FILE, content.encode())
