import reframe as rfm

from shakedown.harness import Benchmark, Layout, OnFileSystem, Program, scratch, setting


@rfm.simple_test
class Simul(OnFileSystem, Benchmark, pin_prefix=True):
    """POSIX conformance: 21 operations from all ranks at once, on shared and on own files."""

    code = "simul"
    software = Program(["simul"], spack="simul")
    suites = ("olcf", "acceptance")
    figures = ("elapsed",)
    trial_seconds = 900
    require_shared_filesystem = True

    #: Times that each operation is repeated.
    repeats = setting(small=2, production=10)

    def arguments(self, layout: Layout) -> list[str]:
        return ["-d", scratch(), "-n", str(self.repeats)]

    def expected_values(self, layout: Layout) -> dict[str, float]:
        return {"ranks": layout.ranks, "tests": 42}
