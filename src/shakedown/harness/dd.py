"""The base of the probes that copy one byte at a time with `dd`."""

from typing import ClassVar

from shakedown.harness.benchmark import SingleProcess
from shakedown.job.layout import Layout
from shakedown.software.program import Program


class ByteCopy(SingleProcess):
    """A probe adds `size`, the bytes to copy in a trial."""

    #: Where the bytes go.
    target: ClassVar[str]

    software = Program(["dd"])
    figures = ("rate",)
    # dd translates its report.
    env_vars = {"LC_ALL": "C"}  # noqa: RUF012

    def arguments(self, layout: Layout) -> list[str]:
        return ["if=/dev/zero", f"of={self.target}", "bs=1", f"count={self.size}"]

    def expected_values(self, layout: Layout) -> dict[str, float]:
        return {"blocks": self.size, "bytes": self.size}
