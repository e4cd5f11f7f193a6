import reframe as rfm

from shakedown.harness import Benchmark, Expected, Layout, OnFileSystem, Program, scratch, setting

#: 16 variables of 8 bytes, in each of 5 checkpoints.
BYTES_PER_POINT = 16 * 8 * 5


@rfm.simple_test
class S3dIo(OnFileSystem, Benchmark, pin_prefix=True):
    """S3D-IO, the public kernel: checkpoints to one file through PnetCDF. Scales weakly."""

    code = "s3d"
    software = Program(["s3d_io.x"], entry="s3d-io")
    suites = ("olcf", "acceptance")
    figures = ("write_bandwidth",)
    require_shared_filesystem = True

    #: Grid points per rank along each axis.
    edge = setting(small=40, production=50)

    def arguments(self, layout: Layout) -> list[str]:
        points = [self.edge * ranks for ranks in layout.grid()]
        # Non-blocking writes, and no restart.
        return [*map(str, [*points, *layout.grid()]), "1", "F", scratch()]

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        gibibytes = BYTES_PER_POINT * self.edge**3 * layout.ranks / 2**30
        return {"ranks": layout.ranks, "written": Expected(gibibytes, tolerance=0.011)}
