import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer
from shakedown.harness.script import scratch
from shakedown.harness.setting import setting
from shakedown.harness.storage import OnFileSystem


@rfm.simple_test
class Simul(OnFileSystem, Benchmark, pin_prefix=True):
    """POSIX conformance: 21 operations from all ranks at once, on shared and on own files."""

    code = "simul"
    programs = ("simul",)
    spack = "simul"
    suites = ("olcf", "acceptance")
    figures = ("elapsed",)
    trial_seconds = 900

    #: Times that each operation is repeated.
    repeats = setting(small=2, production=10)

    def place(self, nodes: int) -> Layout:
        self.require_one_view(nodes)
        return super().place(nodes)

    def arguments(self, layout: Layout) -> list[str]:
        return ["-d", scratch(), "-n", str(self.repeats)]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks), "tests": Answer(42)}
