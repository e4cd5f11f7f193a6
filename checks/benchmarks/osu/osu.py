import math

import reframe as rfm
from reframe.core.builtins import parameter, run_after

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.plan import Answer
from shakedown.harness.setting import setting


class Osu(Benchmark):
    """The OSU micro-benchmarks. Each message size is a metric."""

    code = "osu"
    spack = "osu-micro-benchmarks"

    @run_after("init")
    def choose_program(self) -> None:
        self.programs = (f"osu_{self.benchmark}",)
        routine = self.benchmark in ("latency", "bw", "allreduce", "alltoall")
        self.suites = ("olcf", "acceptance", *(["maintenance"] if routine else []))
        self.quantity = "bandwidth" if "bw" in self.benchmark else "latency"
        self.figures = self.figures or (f"{self.quantity}*",)

    def place(self, nodes: int) -> Layout:
        self.ranks_per_node = self.ranks_per_node or self.site.collective_ranks_per_node
        layout = super().place(nodes)
        if layout.ranks < 2:
            raise CannotRun("it needs two ranks or more")
        return layout

    def largest_message(self, layout: Layout) -> int:
        """The versions' options differ, so most run to their common default."""
        return 2**22

    def answers(self, layout: Layout) -> dict[str, Answer]:
        # Nothing else shows that the table is whole.
        return {f"{self.quantity}_{self.largest_message(layout)}B": Answer(0, tolerance=math.inf)}


class TwoRanks(Osu):
    """One rank on each of two nodes, or both on one."""

    max_nodes = 2

    def place(self, nodes: int) -> Layout:
        self.ranks_per_node = min(2 // nodes, self.cores())
        return super().place(nodes)


@rfm.simple_test
class OsuPointToPoint(TwoRanks, pin_prefix=True):
    benchmark = parameter(["latency", "bw", "bibw"])


@rfm.simple_test
class OsuOneSided(TwoRanks, pin_prefix=True):
    benchmark = parameter(["put_latency", "get_latency", "put_bw", "get_bw"])


@rfm.simple_test
class OsuMultiPair(Osu, pin_prefix=True):
    """Each rank in the job's first half talks to one in its second."""

    benchmark = parameter(["mbw_mr", "multi_lat"])

    def place(self, nodes: int) -> Layout:
        layout = super().place(nodes)
        if layout.ranks % 2:
            raise CannotRun(f"{layout.ranks:,} ranks do not make pairs")
        return layout


@rfm.simple_test
class OsuCollective(Osu, pin_prefix=True):
    benchmark = parameter(["allreduce", "alltoall", "allgather", "bcast", "barrier"])
    #: The largest message, in bytes; a power of two.
    largest = setting(small=2**12, production=2**20)

    def largest_message(self, layout: Layout) -> int:
        """Where a rank's buffer holds a message for every rank, it is kept to 128 MiB."""
        messages = layout.ranks if self.benchmark in ("alltoall", "allgather") else 1
        return int(min(self.largest, 2**27 >> (messages - 1).bit_length()))

    def arguments(self, layout: Layout) -> list[str]:
        return [] if self.benchmark == "barrier" else ["-m", str(self.largest_message(layout))]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {} if self.benchmark == "barrier" else super().answers(layout)


@rfm.simple_test
class OsuStartUp(Osu, pin_prefix=True):
    benchmark = "init"
    figures = ("init_time",)

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks)}
