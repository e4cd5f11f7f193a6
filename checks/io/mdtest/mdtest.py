import reframe as rfm

from shakedown.harness import Benchmark, Layout, OnFileSystem, Program, scratch, setting


@rfm.simple_test
class Mdtest(OnFileSystem, Benchmark, pin_prefix=True):
    """Creating, examining and removing files and directories. Scales weakly."""

    code = "mdtest"
    software = Program(["mdtest"], spack="ior")
    suites = ("olcf", "xdmod", "lanl", "maintenance", "acceptance")
    figures = tuple(
        f"{kind}_{step}"
        for kind in ("file", "directory")
        for step in ("creation", "stat", "removal")
    )
    trial_seconds = 900
    # Rank 0 makes the tree in which all ranks work.
    require_shared_filesystem = True

    #: Files, and directories, for each rank.
    items = setting(small=200, production=500)

    def arguments(self, layout: Layout) -> list[str]:
        # A rank examines what the next node made, which its own node has not cached.
        stride = ["-N", str(layout.ranks_per_node)] if layout.nodes > 1 else []
        return ["-n", str(self.items), "-u", *stride, "-d", f"{scratch()}/tree"]

    def expected_values(self, layout: Layout) -> dict[str, float]:
        return {"ranks": layout.ranks, "items": self.items * layout.ranks}
