import reframe as rfm

from shakedown.harness import (
    BuiltHere,
    CannotRun,
    Compilers,
    Inspection,
    Layout,
    TrialBuild,
    parameter,
)


@rfm.simple_test
class HealthBinding(BuiltHere, pin_prefix=True):
    """Each rank or thread is bound to one core, which no other has."""

    #: What fills the node: a rank for each core, or the threads of a few ranks.
    bound = parameter(["ranks", "threads"])
    max_ranks_per_node = None

    def place(self, nodes: int) -> Layout:
        node = self.context.node
        if not (node.cores and self.context.has_launcher):
            return Layout(nodes, 1)
        if self.bound == "ranks":
            return Layout(nodes, node.cores)
        # At least two ranks, and two threads in each, as far as the cores allow.
        ranks = max(1, min(max(2, node.sockets), node.cores // 2))
        return Layout(nodes, ranks, node.cores // ranks)

    def require_applicable(self, layout: Layout) -> None:
        if not self.context.has_launcher:
            raise CannotRun(f"{self.context.partition} has no launcher to bind ranks")
        if self.context.cores < 2:
            raise CannotRun("a job has only one core of a node")
        self.facilities.require_binding()
        if self.compilers == Compilers():
            raise CannotRun("there is no C compiler to build its probe with")

    def builds(self, compilers: Compilers) -> list[TrialBuild]:
        return [self.build_of(compilers.plain or compilers.mpi, "cores.c", "cores")]

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "binding.sh", str(layout.ranks_per_node), str(layout.threads)]]

    def inspection(self) -> Inspection:
        return Inspection(["binding"])
