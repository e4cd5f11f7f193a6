import reframe as rfm

from shakedown.harness import (
    Benchmark,
    CannotRun,
    Layout,
    OnFileSystem,
    Program,
    parameter,
    run_after,
    scratch,
    setting,
)


@rfm.simple_test
class Ior(OnFileSystem, Benchmark, pin_prefix=True):
    """Large sequential writes, then reads that are checked against them. Scales weakly."""

    code = "ior"
    software = Program(["ior", "IOR"], spack="ior")
    figures = ("write_bandwidth", "read_bandwidth")
    trial_seconds = 900

    api = parameter(["POSIX", "MPIIO", "HDF5"])
    access = parameter(["shared", "per-process"])
    #: Written by each rank.
    mebibytes = setting(small=8, production=256)

    @run_after("init")
    def apply_parameters(self) -> None:
        studies = {"POSIX": "olcf xdmod lanl maintenance", "MPIIO": "olcf", "HDF5": "xdmod"}
        self.suites = ("acceptance", *studies[self.api].split())
        self.require_shared_filesystem = self.access == "shared"

    def validate(self, layout: Layout) -> None:
        super().validate(layout)
        if "@" in self.filesystems()[0].path:
            raise CannotRun("IOR splits its file's path at '@'; give another path")

    def commands(self, layout: Layout) -> list[list[str]]:
        ior = [self.context.executable, "-a", self.api, "-t", "1m", "-b", f"{self.mebibytes}m"]
        # The same pattern in both, so that the second can check what the first wrote.
        ior += ["-G", "20180103", "-o", f"{scratch()}/data"]
        ior += ["-F"] if self.access == "per-process" else []
        write, read = [*ior, "-w", "-e", "-k"], [*ior, "-r", "-R", "-k"]
        if layout.nodes > 1 and not self.is_node_local(layout):
            # Each rank reads what the next node wrote, and so never its own node's cache.
            return [write, [*read, "-C"]]
        return [write, ["sh", "evict.sh", scratch()], read]

    def expected_values(self, layout: Layout) -> dict[str, float]:
        return {"ranks": layout.ranks}
