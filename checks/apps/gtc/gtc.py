import reframe as rfm

from shakedown.harness import (
    Benchmark,
    Expected,
    Layout,
    OnFileSystem,
    Program,
    Setting,
    largest_divisor,
    setting,
)

#: Points in a poloidal plane of the 90 by 640 grid, less the 90 that close its rings.
CELLS = 32_359


class Torus(Benchmark):
    """Gyrokinetic particle-in-cell. Scales weakly: up to 64 planes, then more particles in each."""

    code = "gtc"
    software = Program(["gtcmpi", "gtcomp", "gtc"])
    suites = ("olcf", "acceptance")
    figures = ("time",)

    #: Particles in a cell, for each rank.
    particles = setting(small=2, production=50)
    #: A multiple of 4, at which diagnostics are taken.
    steps = setting(small=8, production=40)

    def input_files(self, layout: Layout) -> dict[str, str]:
        planes = largest_divisor(layout.ranks, at_most=64)
        copies = layout.ranks // planes
        values = {
            "irun": 0,
            "mstep": self.steps,
            # One restart file, at the end: the NERSC benchmark cannot write one earlier.
            "msnap": 1,
            "ndiag": 4,
            "micell": self.particles * copies,
            "mecell": self.particles * copies,
            "mpsi": 90,
            "mthetamax": 640,
            "mzetamax": planes,
            "npartdom": copies,
            "stdout": 6,
        }
        lines = "".join(f"  {name}={value},\n" for name, value in values.items())
        return {"gtc.input": f"&input_parameters\n{lines}/\n"}

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        return {
            "ranks": layout.ranks,
            "steps": self.steps,
            # The grid's rings round differently with the number of planes.
            "particles": Expected(self.particles * CELLS, tolerance=0.02 * self.particles * CELLS),
        }


@rfm.simple_test
class Gtc(Torus, pin_prefix=True):
    pass


@rfm.simple_test
class GtcIo(OnFileSystem, Torus, pin_prefix=True):
    """Every rank writes its particles to a restart file after only four steps."""

    steps = Setting(4)
    require_shared_filesystem = True

    def before_trial(self, layout: Layout) -> list[str]:
        return ['cp gtc.input "$scratch0"', 'cd "$scratch0"']


@rfm.simple_test
class GtcGpu(Torus, pin_prefix=True):
    """A CUDA or OpenACC build: a rank for each GPU."""

    software = Torus.software.other_build("gtc-gpu", feature="gpu")

    def place(self, nodes: int) -> Layout:
        gpus = self.context.node.gpus
        return Layout(nodes, gpus, threads=min(32, max(1, self.context.cores // gpus)))
