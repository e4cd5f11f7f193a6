import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import Layout
from shakedown.harness.plan import Answer
from shakedown.harness.setting import setting


@rfm.simple_test
class Jitter(Benchmark, pin_prefix=True):
    """Operating-system noise: fixed work on all ranks between barriers, at each size."""

    code = "jitter"
    programs = ("jitter",)
    source = "jitter.c"
    suites = ("lanl", "maintenance", "acceptance")

    #: Rounds of about a millisecond each.
    rounds = setting(small=500, production=5000)

    def arguments(self, layout: Layout) -> list[str]:
        return [str(self.rounds)]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        return {"ranks": Answer(layout.ranks), "rounds": Answer(self.rounds), "wrong": Answer(0)}
