"""The base class of the checks that ship with Shakedown."""

from shakedown.harness.check import Check
from shakedown.job.context import Context
from shakedown.job.experiment import Experiment
from shakedown.job.layout import Layout


class Benchmark(Check, Experiment):
    """A check that is its own `Experiment`: it declares `software` and overrides what differs."""

    @property
    def context(self) -> Context:
        return self._context

    def _experiment(self) -> Experiment:
        return self

    @classmethod
    def _software_entry(cls) -> str:
        return (hasattr(cls, "software") and cls.software.entry) or cls.code


class SingleProcess(Benchmark):
    """One process on one node."""

    max_nodes = 1
    max_ranks_per_node = 1


class Threaded(SingleProcess):
    """One process that uses all of a node's cores."""

    def place(self, nodes: int) -> Layout:
        return Layout(nodes, 1, self.context.cores)
