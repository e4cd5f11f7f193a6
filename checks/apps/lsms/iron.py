import reframe as rfm

from shakedown.harness import Benchmark, Expected, Layout, Program

ITERATIONS = 3
#: By the radius of an atom's interaction zone, in bohr: its energy after those iterations, in Ry.
ENERGY = {5.0: -2541.062, 8.5: -2541.085}


@rfm.simple_test
class Lsms(Benchmark, pin_prefix=True):
    """Multiple scattering in iron: complex matrix inversions, two atoms per rank. Scales weakly."""

    code = "lsms"
    software = Program(["lsms", "lsms_main"], site_inputs=["v_fe2.0"])
    suites = ("olcf", "acceptance")
    figures = ("iteration_time",)

    def radius(self) -> float:
        return 5.0 if self.context.is_small else 8.5

    def settings(self, layout: Layout) -> dict[str, float]:
        return {"radius": self.radius()}

    def input_files(self, layout: Layout) -> dict[str, str]:
        values: dict[str, float] = {"nscf": ITERATIONS, "radius": self.radius()}
        values |= {f"{axis}Repeat": n for axis, n in zip("xyz", layout.grid(), strict=True)}
        return {"size.lua": "".join(f"{name} = {value}\n" for name, value in values.items())}

    def arguments(self, layout: Layout) -> list[str]:
        return ["iron.lua"]

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        atoms = 2 * layout.ranks
        return {
            "ranks": layout.ranks,
            "atoms": atoms,
            "iterations": ITERATIONS,
            "energy": Expected(ENERGY[self.radius()] * atoms, tolerance=0.01 * atoms),
        }


@rfm.simple_test
class LsmsGpu(Lsms, pin_prefix=True):
    """A CUDA or HIP build: a rank for each GPU."""

    software = Lsms.software.other_build("lsms-gpu", feature="gpu")

    def place(self, nodes: int) -> Layout:
        return self.context.hybrid(nodes, self.context.node.gpus)
