"""For the checks that run on each of a partition's file systems."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from reframe.core import runtime
from reframe.core.builtins import parameter

from shakedown.errors import InputError
from shakedown.harness.filesystem import filesystem_type
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.partition import site_of
from shakedown.harness.site import FileSystem

if TYPE_CHECKING:
    from shakedown.harness.benchmark import Benchmark as _Plugin
else:
    # ReFrame lets a test have only one test among its bases.
    from reframe import RegressionTestPlugin as _Plugin

#: Stands in where a partition declares none: the file system that jobs are staged on.
PREFIX = "prefix"


def declared_names() -> list[str]:
    """Of every partition's file systems, since ReFrame fixes parameters before it picks one."""
    names: list[str] = []
    for partition in runtime.runtime().system.partitions:
        # A mistake in the configuration is reported when a check is set up, in plainer words.
        with suppress(InputError):
            names += site_of(partition).filesystems or [PREFIX]
    return list(dict.fromkeys(names)) or [PREFIX]


class OnFileSystem(_Plugin):
    """Name it before the check's base class."""

    filesystem = parameter(declared_names())

    def scratch_systems(self) -> list[FileSystem]:
        declared = self.site.filesystems or {PREFIX: FileSystem(PREFIX, self.stagedir)}
        self.skip_if(self.filesystem not in declared, "a file system of another partition")
        return [declared[self.filesystem]]

    def settings(self, layout: Layout) -> Mapping[str, object]:
        # The prefix may be on another file system next time.
        return {} if self.site.filesystems else {"type": filesystem_type(self.stagedir)}

    def is_split(self, nodes: int) -> bool:
        """Whether the job's nodes each see a file system of their own."""
        return nodes > 1 and not self.scratch_systems()[0].shared

    def require_one_view(self, nodes: int) -> None:
        if self.is_split(nodes):
            raise CannotRun(f"its ranks share files, and {self.filesystem} is local to each node")
