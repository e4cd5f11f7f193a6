"""The base of the probes that copy one byte at a time with `dd`."""

from typing import ClassVar

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer


class ByteCopy(Benchmark):
    """A probe adds `size`, the bytes to copy in a trial."""

    #: Where the bytes go.
    target: ClassVar[str]

    programs = ("dd",)
    figures = ("rate",)
    max_nodes = 1
    max_ranks_per_node = 1
    # dd translates its report.
    env_vars = {"LC_ALL": "C"}  # noqa: RUF012

    def arguments(self, layout: Layout) -> list[str]:
        return ["if=/dev/zero", f"of={self.target}", "bs=1", f"count={self.size}"]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"blocks": Answer(self.size), "bytes": Answer(self.size)}
