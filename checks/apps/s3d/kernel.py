import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer
from shakedown.harness.script import scratch
from shakedown.harness.setting import setting
from shakedown.harness.storage import OnFileSystem

#: 16 variables of 8 bytes, in each of 5 checkpoints.
BYTES_A_POINT = 16 * 8 * 5


@rfm.simple_test
class S3dIo(OnFileSystem, Benchmark, pin_prefix=True):
    """S3D-IO, the public kernel: checkpoints to one file through PnetCDF. Scales weakly."""

    code, software = "s3d", "s3d-io"
    programs = ("s3d_io.x",)
    suites = ("olcf", "acceptance")
    figures = ("write_bandwidth",)

    #: Grid points a rank along each axis.
    edge = setting(small=40, production=50)

    def place(self, nodes: int) -> Layout:
        self.require_one_view(nodes)
        return super().place(nodes)

    def arguments(self, layout: Layout) -> list[str]:
        points = [self.edge * ranks for ranks in layout.grid()]
        # Non-blocking writes, and no restart.
        return [*map(str, [*points, *layout.grid()]), "1", "F", scratch()]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        gibibytes = BYTES_A_POINT * self.edge**3 * layout.ranks / 2**30
        return {"ranks": Answer(layout.ranks), "written": Answer(gibibytes, tolerance=0.011)}
