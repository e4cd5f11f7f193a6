from typing import ClassVar

import reframe as rfm

from shakedown.harness import (
    Benchmark,
    CannotRun,
    Expected,
    Layout,
    Program,
    grid,
    parameter,
    setting,
)

ATOMS = 32_000
#: One copy's total energy at the start, in kcal/mol. The thermostat moves it by about 1%.
ENERGY = -25356.2


@rfm.simple_test
class LammpsRhodopsin(Benchmark, pin_prefix=True):
    """A protein with long-range forces, whose FFTs load the network."""

    code = "lammps"
    software = Program(["lmp", "lmp_mpi", "lmp_serial"], site_inputs=["data.rhodo"], spack="lammps")
    suites: tuple[str, ...] = ("olcf", "maintenance", "acceptance")
    figures = ("simulation_rate",)
    #: What the output must show of an accelerator package.
    package: ClassVar[dict[str, float]] = {}

    scaling = parameter(["weak", "strong"])
    #: Copies of the system: on each node if weak, and eight times as many in all if strong.
    copies = setting(small=1, production=2)
    steps = setting(small=20, production=500)

    def all_copies(self, nodes: int) -> int:
        strong = self.copies if self.context.is_small else 8 * self.copies
        return int(self.copies * nodes if self.scaling == "weak" else strong)

    def validate(self, layout: Layout) -> None:
        if ATOMS * self.all_copies(layout.nodes) < 100 * layout.ranks:
            raise CannotRun(f"{layout.ranks:,} ranks would have under 100 atoms each")

    def arguments(self, layout: Layout) -> list[str]:
        box = dict(zip("xyz", grid(self.all_copies(layout.nodes), 3), strict=True))
        values = {**box, "steps": self.steps}
        variables = [word for name, value in values.items() for word in ("-var", name, str(value))]
        return [*self.switches(layout), "-in", "in.rhodo", "-log", "none", *variables]

    def switches(self, layout: Layout) -> list[str]:
        return []

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        copies = self.all_copies(layout.nodes)
        return {
            **self.package,
            "ranks": layout.ranks,
            "atoms": ATOMS * copies,
            "steps": self.steps,
            "first_energy": Expected(ENERGY * copies, tolerance=25 * copies),
            "energy": Expected(ENERGY * copies, tolerance=500 * copies),
        }


@rfm.simple_test
class LammpsRhodopsinGpu(LammpsRhodopsin, pin_prefix=True):
    """With the GPU package, in which a node's ranks share its GPUs."""

    software = LammpsRhodopsin.software.other_build("lammps-gpu", feature="gpu")
    suites = ("olcf", "acceptance")
    package: ClassVar = {"gpu_package": 1}

    def switches(self, layout: Layout) -> list[str]:
        return ["-sf", "gpu", "-pk", "gpu", str(self.context.node.gpus)]


@rfm.simple_test
class LammpsRhodopsinKokkos(LammpsRhodopsin, pin_prefix=True):
    """With Kokkos: a rank for each GPU, or on the CPU where there is none."""

    software = LammpsRhodopsin.software.other_build("lammps-kokkos")
    suites = ("acceptance",)
    package: ClassVar = {"kokkos_package": 1}

    def place(self, nodes: int) -> Layout:
        return self.context.rank_per_core(nodes, default_ranks=self.context.node.gpus)

    def switches(self, layout: Layout) -> list[str]:
        gpus = self.context.node.gpus
        device = ["g", str(gpus)] if gpus else ["t", str(layout.threads)]
        # The CHARMM styles have no full neighbour list.
        return ["-k", "on", *device, "-sf", "kk", "-pk", "kokkos", "neigh", "half", "newton", "on"]


@rfm.simple_test
class LammpsRhodopsinIntel(LammpsRhodopsin, pin_prefix=True):
    """With the Intel package, for Xeon and Xeon Phi."""

    software = LammpsRhodopsin.software.other_build("lammps-intel")
    suites = ("olcf", "acceptance")
    package: ClassVar = {"intel_package": 1}

    def switches(self, layout: Layout) -> list[str]:
        # On a Xeon Phi, a spare hardware thread takes the long-range forces.
        long_range = ["lrt", "yes"] if "knl" in self.context.features else []
        return ["-sf", "intel", "-pk", "intel", "0", "omp", str(layout.threads), *long_range]
