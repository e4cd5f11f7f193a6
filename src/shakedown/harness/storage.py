"""For the checks that run on each of a partition's file systems."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from reframe.core import runtime
from reframe.core.builtins import parameter
from reframe.core.exceptions import ReframeFatalError

from shakedown.errors import CannotRun, InputError
from shakedown.harness.partition import site_of
from shakedown.job.layout import Layout
from shakedown.site.extras import FileSystem
from shakedown.site.mounts import filesystem_type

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
    # Outside ReFrame there are no partitions.
    with suppress(ReframeFatalError):
        for partition in runtime.runtime().system.partitions:
            # A mistake in the configuration is reported when a check is set up, more clearly.
            with suppress(InputError):
                names += site_of(partition).filesystems or [PREFIX]
    return list(dict.fromkeys(names)) or [PREFIX]


class OnFileSystem(_Plugin):
    """Name it before the check's base class."""

    filesystem = parameter(declared_names())

    #: Whether the ranks work on the same files, so that all nodes must see them.
    require_shared_filesystem = False

    def filesystems(self) -> list[FileSystem]:
        declared = self.context.site.filesystems or {PREFIX: FileSystem(self.stagedir)}
        self.skip_if(self.filesystem not in declared, "a file system of another partition")
        return [declared[self.filesystem]]

    def settings(self, layout: Layout) -> Mapping[str, object]:
        # The prefix may be on another file system next time.
        return {} if self.context.site.filesystems else {"type": filesystem_type(self.stagedir)}

    def is_node_local(self, layout: Layout) -> bool:
        """Whether each of the job's nodes sees a file system of its own."""
        return layout.nodes > 1 and not self.filesystems()[0].shared

    def validate(self, layout: Layout) -> None:
        if self.require_shared_filesystem and self.is_node_local(layout):
            raise CannotRun(f"its ranks share files, and {self.filesystem} is local to each node")
