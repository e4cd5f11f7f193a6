import math

import reframe as rfm

from shakedown.harness import (
    Benchmark,
    CannotRun,
    Expected,
    Layout,
    Program,
    parameter,
    run_after,
    setting,
)


class Osu(Benchmark):
    """The OSU micro-benchmarks. Each message size is a metric."""

    code = "osu"

    @run_after("init")
    def choose_program(self) -> None:
        self.software = Program([f"osu_{self.benchmark}"], spack="osu-micro-benchmarks")
        routine = self.benchmark in ("latency", "bw", "allreduce", "alltoall")
        self.suites = ("olcf", "acceptance", *(["maintenance"] if routine else []))
        self.quantity = "bandwidth" if "bw" in self.benchmark else "latency"
        self.figures = self.figures or (f"{self.quantity}*",)

    def place(self, nodes: int) -> Layout:
        return self.context.rank_per_core(nodes, self.context.site.collective_ranks_per_node)

    def validate(self, layout: Layout) -> None:
        if layout.ranks < 2:
            raise CannotRun("it needs two ranks or more")

    def largest_message(self, layout: Layout) -> int:
        """The versions' options differ, so most run to their common default."""
        return 2**22

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        # Nothing else shows that the table is complete.
        last_row = f"{self.quantity}_{self.largest_message(layout)}B"
        return {last_row: Expected(0, tolerance=math.inf)}


class TwoRanks(Osu):
    """One rank on each of two nodes, or both on one."""

    max_nodes = 2

    def place(self, nodes: int) -> Layout:
        return Layout(nodes, min(2 // nodes, self.context.cores), self.context.threads)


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

    def validate(self, layout: Layout) -> None:
        super().validate(layout)
        if layout.ranks % 2:
            raise CannotRun(f"{layout.ranks:,} ranks do not make pairs")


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

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        return {} if self.benchmark == "barrier" else super().expected_values(layout)


@rfm.simple_test
class OsuStartUp(Osu, pin_prefix=True):
    benchmark = "init"
    figures = ("init_time",)

    def expected_values(self, layout: Layout) -> dict[str, Expected | float]:
        return {"ranks": layout.ranks}
