import reframe as rfm

from shakedown.harness import Layout, Program, Threaded, variable


@rfm.simple_test
class SpecOmp(Threaded, pin_prefix=True):
    """The 14 applications of SPEC OMP2012, as the site has built them with each compiler."""

    code = "spec-omp"
    software = Program(["runspec"])
    suites = ("olcf", "acceptance")
    figures = ("[0-9][0-9][0-9].*",)
    every_environ = True
    trial_seconds = 4 * 3600
    env_vars = {"OMP_PROC_BIND": "true"}  # noqa: RUF012

    #: SPEC's configuration file; by default, the environment's name and `.cfg`.
    config = variable(str, value="", loggable=False)

    def settings(self, layout: Layout) -> dict[str, str]:
        config = self.config or f"{self.context.toolchain.name}.cfg"
        return {"config": config, "size": "train" if self.context.is_small else "ref"}

    def commands(self, layout: Layout) -> list[list[str]]:
        options = {**self.settings(layout), "threads": layout.threads, "iterations": 1}
        words = [f"--{name}={value}" for name, value in options.items()]
        # Without a rebuild, which would be confounded with the change to the machine.
        words += ["--tune=base", "--noreportable", "--nobuild", "--output_format=csv", "all"]
        return [["sh", "runspec.sh", self.context.executable, *words]]

    def expected_values(self, layout: Layout) -> dict[str, float]:
        return {"applications": 14}
