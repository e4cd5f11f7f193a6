import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.plan import Answer
from shakedown.harness.setting import setting


@rfm.simple_test
class Hpcg(Benchmark, pin_prefix=True):
    """Multigrid conjugate gradients: memory bandwidth and small reductions. Scales weakly."""

    code = "hpcg"
    programs: tuple[str, ...] = ("xhpcg",)
    spack = "hpcg"
    suites: tuple[str, ...] = ("olcf", "maintenance", "acceptance")
    results = ("HPCG-Benchmark*", "n[0-9]*p-*t*")
    trial_seconds = 600

    #: Grid points a rank along each axis; a multiple of 8.
    edge = setting(small=16, production=80)
    #: Seconds of timed solving. An official result needs 1800.
    seconds = setting(small=1, production=15)

    def place(self, nodes: int) -> Layout:
        layout = super().place(nodes)
        longest, _, shortest = layout.grid()
        if longest > 8 * shortest:
            raise CannotRun(f"{layout.ranks:,} ranks make too thin a grid for HPCG")
        return layout

    def inputs(self, layout: Layout) -> dict[str, str]:
        edges = " ".join([str(self.edge)] * 3)
        return {"hpcg.dat": f"HPCG input,\nwritten by Shakedown\n{edges}\n{self.seconds}\n"}

    def longest_trial(self, layout: Layout) -> int:
        return super().longest_trial(layout) + int(self.seconds)

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks)}


@rfm.simple_test
class HpcgIntel(Hpcg, pin_prefix=True):
    """Intel's build from MKL: a threaded rank for each socket."""

    software, spack = "hpcg-intel", ""
    programs = ("xhpcg_skx", "xhpcg_avx2", "xhpcg_knl", "xhpcg_avx")
    suites = ("olcf", "acceptance")

    def place(self, nodes: int) -> Layout:
        quadrants = 4 if "knl" in self.current_partition.features else self.node.sockets
        self.ranks_per_node = self.ranks_per_node or quadrants
        self.threads = max(1, self.cores() // self.ranks_per_node)
        return super().place(nodes)
