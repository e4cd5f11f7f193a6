import reframe as rfm

from shakedown.harness.dd import ByteCopy
from shakedown.harness.filesystem import filesystem_type
from shakedown.harness.layout import Layout


@rfm.simple_test
class SmallWrite(ByteCopy, pin_prefix=True):
    """The file system's cost for each call: a file in the run's folder, one byte at a time."""

    code = "small-write"
    target = "bytes.dat"
    size = 1_000_000

    def settings(self, layout: Layout) -> dict[str, object]:
        return {**super().settings(layout), "filesystem": filesystem_type(self.stagedir)}
