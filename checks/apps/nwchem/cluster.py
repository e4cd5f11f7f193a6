import reframe as rfm

from shakedown.harness import Benchmark, Expected, Layout, Program, setting

#: Frozen-core CCSD(T)/cc-pVDZ energy of one molecule, in hartree.
WATER_ENERGY = -76.241041
ATOMS = (("O", 0, 0.1173), ("H", 0.7572, -0.4692), ("H", -0.7572, -0.4692))

INPUT = """\
start cluster
memory stack 700 mb heap 50 mb global 700 mb
geometry units angstrom noautosym noautoz
{atoms}
end
basis spherical
  * library cc-pvdz
end
tce
  ccsd(t)
  freeze atomic
  tilesize 16
  2eorb
  2emet 13
  {device}
end
task tce energy
"""


@rfm.simple_test
class NwchemCluster(Benchmark, pin_prefix=True):
    """Coupled cluster on many water molecules, whose tensors lie across all the nodes.

    The molecules are too far apart to interact, so the energy is known at every size. The
    tensors are dense all the same, and every rank fetches their blocks over the network.
    """

    code = "nwchem"
    software = Program(["nwchem", "nwchem.openmpi", "nwchem.mpich"], spack="nwchem")
    suites: tuple[str, ...] = ("olcf", "xdmod", "acceptance")
    figures = ("elapsed",)
    sourcesdir = None
    trial_seconds = 1200

    #: Molecules on one node. The work grows as about the eighth power of their number.
    molecules = setting(small=2, production=5)

    def all_molecules(self, layout: Layout) -> int:
        return round(float(self.molecules * layout.nodes ** (1 / 8)))

    def input_files(self, layout: Layout) -> dict[str, str]:
        atoms = [
            f"  {element} {100.0 * index} {y} {z}"
            for index in range(self.all_molecules(layout))
            for element, y, z in ATOMS
        ]
        device = f"cuda {self.context.node.gpus}" if self.software.feature else ""
        return {"cluster.nw": INPUT.format(atoms="\n".join(atoms), device=device)}

    def arguments(self, layout: Layout) -> list[str]:
        return ["cluster.nw"]

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        molecules = self.all_molecules(layout)
        return {"energy": Expected(WATER_ENERGY * molecules, tolerance=2e-5 * molecules)}


@rfm.simple_test
class NwchemClusterGpu(NwchemCluster, pin_prefix=True):
    """With the triples on the GPU."""

    software = NwchemCluster.software.other_build("nwchem-gpu", feature="gpu")
    suites = ("olcf", "acceptance")
