import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer
from shakedown.harness.script import scratch
from shakedown.harness.setting import setting
from shakedown.harness.site import FileSystem
from shakedown.harness.storage import OnFileSystem

FILES = 4


@rfm.simple_test
class Stage(OnFileSystem, Benchmark, pin_prefix=True):
    """Stage-in from a partition's first file system to each of its others, and stage-out again.

    With no other, it stages to the node's temporary folder.
    """

    code = "stage"
    programs = ("dd",)
    suites = ("lanl", "acceptance")
    max_nodes = 1
    max_ranks_per_node = 1

    #: The size of each of the four files.
    mebibytes = setting(small=8, production=512)

    def scratch_systems(self) -> list[FileSystem]:
        (own,) = super().scratch_systems()
        declared = list(self.site.filesystems.values())
        if len(declared) < 2:
            return [own, FileSystem("tmp", "/tmp", shared=False)]
        self.skip_if(own == declared[0], "the file system that it stages from")
        return [declared[0], own]

    def settings(self, layout: Layout) -> dict[str, object]:
        home, stage = self.scratch_systems()
        return {**super().settings(layout), "route": f"{home.name}-{stage.name}"}

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "stage.sh", scratch(0), scratch(1), str(FILES), str(self.mebibytes)]]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"mebibytes": Answer(FILES * self.mebibytes)}
