import subprocess

import reframe as rfm

from shakedown.harness.benchmark import Benchmark
from shakedown.harness.layout import CannotRun, Layout
from shakedown.harness.plan import Answer
from shakedown.harness.setting import setting
from shakedown.harness.software import loaded


@rfm.simple_test
class CnnTraining(Benchmark, pin_prefix=True):
    """Keras on all of a node's cores: on MNIST if the site has it, else on generated images."""

    code = "cnn-training"
    programs = ("python3",)
    suites = ("llsc",)
    max_nodes = 1
    max_ranks_per_node = 1
    env_vars = {"CUDA_VISIBLE_DEVICES": "-1"}  # noqa: RUF012
    trial_seconds = 600

    images = setting(small=2000, production=50_000)
    epochs = setting(small=2, production=3)

    def place(self, nodes: int) -> Layout:
        return Layout(nodes, 1, self.cores())

    def verify_program(self) -> None:
        # Found, not imported, which takes seconds.
        look = "import importlib.util as u, sys; sys.exit(not u.find_spec('keras'))"
        with loaded(self):
            if subprocess.call([self.found, "-c", look], stderr=subprocess.DEVNULL):
                raise CannotRun(f"{self.found} has no Keras; set software['cnn-training']")

    def mnist(self) -> list[str]:
        file = self.input_folder and self.input_folder / "mnist.npz"
        return [str(file)] if file and file.exists() else []

    def settings(self, layout: Layout) -> dict[str, str]:
        return {"data": "mnist" if self.mnist() else "generated"}

    def arguments(self, layout: Layout) -> list[str]:
        return ["train_cnn.py", str(self.images), str(self.epochs), *self.mnist()]

    def answers(self, layout: Layout) -> dict[str, Answer]:
        # Guessing would get a tenth right.
        return {"images": Answer(self.images), "accuracy": Answer(1, tolerance=0.2)}
