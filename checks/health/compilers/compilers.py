import reframe as rfm

from shakedown.harness import (
    LANGUAGES,
    BuiltHere,
    CannotRun,
    Compilers,
    Inspection,
    Language,
    Layout,
    TrialBuild,
    parameter,
)


@rfm.simple_test
class HealthCompiler(BuiltHere, pin_prefix=True):
    """A programming environment builds a program with MPI and OpenMP, and every node runs it."""

    language = parameter(list(LANGUAGES))
    every_environ = True
    max_ranks_per_node = 2

    @property
    def source_language(self) -> Language:
        return LANGUAGES[self.language]

    @property
    def has_mpi(self) -> bool:
        """A repeat needs the MPI that it had."""
        lacks_mpi = self.compilers is not None and not self.compilers.mpi
        return not self.as_named("mpi", "none" if lacks_mpi else "")

    def place(self, nodes: int) -> Layout:
        has_room = self.context.has_launcher and self.context.node.cores > 1
        return Layout(nodes, 2 if has_room else 1)

    def settings(self, layout: Layout) -> dict[str, object]:
        return {"mpi": "" if self.has_mpi else "none"}

    def require_applicable(self, layout: Layout) -> None:
        environ, language = self.context.toolchain.name, self.source_language
        if self.compilers == Compilers():
            raise CannotRun(
                f"the environment {environ} names no {language.title} compiler, and none is on PATH"
            )
        if not self.has_mpi:
            self.warn(
                f"the environment {environ} has no {language.wrappers[0]}: MPI is not checked"
            )

    def builds(self, compilers: Compilers) -> list[TrialBuild]:
        """An MPI wrapper may use another compiler than the one that the environment names."""
        source, builds = f"hello.{self.source_language.suffix}", []
        if compilers.plain:
            builds.append(self.build_of(compilers.plain, source, "hello-plain"))
        if self.has_mpi or not compilers.plain:
            wrapper = compilers.mpi or self.source_language.wrappers[0]
            builds.append(self.build_of(wrapper, source, "hello-mpi", "-DWITH_MPI"))
        return builds

    def script_values(self) -> dict[str, str]:
        builds = self.builds(self.compilers or Compilers())
        return {"programs": "'" + " ".join(build.executable for build in builds) + "'"}

    def commands(self, layout: Layout) -> list[list[str]]:
        together = [["sh", "hello.sh", str(layout.ranks)]] if self.has_mpi else []
        return [["sh", "hello.sh"], *together]

    def inspection(self) -> Inspection:
        steps = ["alone", "together"] if self.has_mpi else ["alone"]
        return Inspection(steps, subject=f"environment {self.context.toolchain.name}")
