import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer
from shakedown.harness.script import scratch
from shakedown.harness.setting import setting
from shakedown.harness.storage import OnFileSystem


@rfm.simple_test
class Mdtest(OnFileSystem, Benchmark, pin_prefix=True):
    """Creating, examining and removing files and directories. Scales weakly."""

    code = "mdtest"
    programs = ("mdtest",)
    spack = "ior"
    suites = ("olcf", "xdmod", "lanl", "maintenance", "acceptance")
    figures = tuple(
        f"{kind}_{step}"
        for kind in ("file", "directory")
        for step in ("creation", "stat", "removal")
    )
    trial_seconds = 900

    #: Files, and directories, for each rank.
    items = setting(small=200, production=500)

    def place(self, nodes: int) -> Layout:
        # Rank 0 makes the tree in which all ranks work.
        self.require_one_view(nodes)
        return super().place(nodes)

    def arguments(self, layout: Layout) -> list[str]:
        # A rank examines what the next node made, which its own node has not cached.
        stride = ["-N", str(layout.ranks_per_node)] if layout.nodes > 1 else []
        return ["-n", str(self.items), "-u", *stride, "-d", f"{scratch()}/tree"]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks), "items": Answer(self.items * layout.ranks)}
