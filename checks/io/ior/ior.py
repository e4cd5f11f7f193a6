import reframe as rfm
from reframe.core.builtins import parameter, run_after

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.plan import Answer
from shakedown.harness.script import scratch
from shakedown.harness.setting import setting
from shakedown.harness.storage import OnFileSystem


@rfm.simple_test
class Ior(OnFileSystem, Benchmark, pin_prefix=True):
    """Large sequential writes, then reads that are checked against them. Scales weakly."""

    code = "ior"
    programs = ("ior", "IOR")
    spack = "ior"
    figures = ("write_bandwidth", "read_bandwidth")
    trial_seconds = 900

    api = parameter(["POSIX", "MPIIO", "HDF5"])
    access = parameter(["shared", "per-process"])
    #: Written by each rank.
    mebibytes = setting(small=8, production=256)

    @run_after("init")
    def join_suites(self) -> None:
        studies = {"POSIX": "olcf xdmod lanl maintenance", "MPIIO": "olcf", "HDF5": "xdmod"}
        self.suites = ("acceptance", *studies[self.api].split())

    def place(self, nodes: int) -> Layout:
        if self.access == "shared":
            self.require_one_view(nodes)
        if "@" in self.scratch_systems()[0].path:
            raise CannotRun("IOR splits its file's path at '@'; give another path")
        return super().place(nodes)

    def commands(self, layout: Layout) -> list[list[str]]:
        ior = [self.found, "-a", self.api, "-t", "1m", "-b", f"{self.mebibytes}m"]
        # The same pattern in both, so that the second can check what the first wrote.
        ior += ["-G", "20180103", "-o", f"{scratch()}/data"]
        ior += ["-F"] if self.access == "per-process" else []
        write, read = [*ior, "-w", "-e", "-k"], [*ior, "-r", "-R", "-k"]
        if layout.nodes > 1 and not self.is_split(layout.nodes):
            # Each rank reads what the next node wrote, and so never its own node's cache.
            return [write, [*read, "-C"]]
        return [write, ["sh", "evict.sh", scratch()], read]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks)}
