from typing import ClassVar

import reframe as rfm
from reframe.core.builtins import parameter

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import CannotRun, Layout, grid
from shakedown.harness.plan import Answer
from shakedown.harness.setting import setting

ATOMS = 32_000
#: One copy's total energy at the start, in kcal/mol. The thermostat moves it by about 1%.
ENERGY = -25356.2


@rfm.simple_test
class LammpsRhodopsin(Benchmark, pin_prefix=True):
    """A protein with long-range forces, whose FFTs load the network."""

    code = "lammps"
    programs = ("lmp", "lmp_mpi", "lmp_serial")
    spack = "lammps"
    site_inputs = ("data.rhodo",)
    suites: tuple[str, ...] = ("olcf", "maintenance", "acceptance")
    figures = ("simulation_rate",)
    #: What the output must show of an accelerator package.
    package: ClassVar[dict[str, Answer]] = {}

    scaling = parameter(["weak", "strong"])
    #: Copies of the system: on each node if weak, and eight times as many in all if strong.
    copies = setting(small=1, production=2)
    steps = setting(small=20, production=500)

    def all_copies(self, nodes: int) -> int:
        strong = self.copies if self.is_small else 8 * self.copies
        return int(self.copies * nodes if self.scaling == "weak" else strong)

    def place(self, nodes: int) -> Layout:
        layout = super().place(nodes)
        if ATOMS * self.all_copies(nodes) < 100 * layout.ranks:
            raise CannotRun(f"{layout.ranks:,} ranks would have under 100 atoms each")
        return layout

    def arguments(self, layout: Layout) -> list[str]:
        box = dict(zip("xyz", grid(self.all_copies(layout.nodes), 3), strict=True))
        values = {**box, "steps": self.steps}
        variables = [word for name, value in values.items() for word in ("-var", name, str(value))]
        return [*self.switches(layout), "-in", "in.rhodo", "-log", "none", *variables]

    def switches(self, layout: Layout) -> list[str]:
        return []

    def answers(self, layout: Layout) -> dict[str, Answer]:
        copies = self.all_copies(layout.nodes)
        return {
            **self.package,
            "ranks": Answer(layout.ranks),
            "atoms": Answer(ATOMS * copies),
            "steps": Answer(self.steps),
            "first_energy": Answer(ENERGY * copies, tolerance=25 * copies),
            "energy": Answer(ENERGY * copies, tolerance=500 * copies),
        }


class Accelerated(LammpsRhodopsin):
    special_build = True
    spack = ""
    suites: tuple[str, ...] = ("olcf", "acceptance")


@rfm.simple_test
class LammpsRhodopsinGpu(Accelerated, pin_prefix=True):
    """With the GPU package, in which a node's ranks share its GPUs."""

    software, feature = "lammps-gpu", "gpu"
    package: ClassVar = {"gpu_package": Answer(1)}

    def switches(self, layout: Layout) -> list[str]:
        return ["-sf", "gpu", "-pk", "gpu", str(self.node.gpus)]


@rfm.simple_test
class LammpsRhodopsinKokkos(Accelerated, pin_prefix=True):
    """With Kokkos: a rank for each GPU, or on the CPU where there is none."""

    software = "lammps-kokkos"
    suites = ("acceptance",)
    package: ClassVar = {"kokkos_package": Answer(1)}

    def place(self, nodes: int) -> Layout:
        self.ranks_per_node = self.ranks_per_node or self.node.gpus
        return super().place(nodes)

    def switches(self, layout: Layout) -> list[str]:
        device = ["g", str(self.node.gpus)] if self.node.gpus else ["t", str(layout.threads)]
        # The CHARMM styles have no full neighbour list.
        return ["-k", "on", *device, "-sf", "kk", "-pk", "kokkos", "neigh", "half", "newton", "on"]


@rfm.simple_test
class LammpsRhodopsinIntel(Accelerated, pin_prefix=True):
    """With the Intel package, for Xeon and Xeon Phi."""

    software = "lammps-intel"
    package: ClassVar = {"intel_package": Answer(1)}

    def switches(self, layout: Layout) -> list[str]:
        # On a Xeon Phi, a spare hardware thread takes the long-range forces.
        long_range = ["lrt", "yes"] if "knl" in self.current_partition.features else []
        return ["-sf", "intel", "-pk", "intel", "0", "omp", str(layout.threads), *long_range]
