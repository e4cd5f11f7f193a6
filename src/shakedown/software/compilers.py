"""Which compilers a programming environment has for a language, and a trial build with one."""

import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from shakedown.site.host import output_of

#: GCC's, which most others take; then Intel's, NVIDIA's, Cray Fortran's, IBM's and Fujitsu's.
_OPENMP_FLAGS = ("-fopenmp", "-qopenmp", "-mp", "-homp", "-qsmp=omp", "-Kopenmp")
#: A compiler may wait for ever for its licence server.
_BUILD_SECONDS = 120


@dataclass(frozen=True)
class Language:
    title: str
    suffix: str
    #: ReFrame's keys in an environment, and the compiler of one that names none.
    key: str
    flags_key: str
    default: str
    #: What else to look for then.
    usual: Sequence[str]
    wrappers: Sequence[str]


LANGUAGES = {
    "c": Language("C", "c", "cc", "cflags", "cc", ["gcc"], ["mpicc"]),
    "cxx": Language("C++", "cpp", "cxx", "cxxflags", "CC", ["c++", "g++"], ["mpicxx", "mpic++"]),
    "fortran": Language(
        "Fortran", "F90", "ftn", "fflags", "ftn", ["gfortran"], ["mpifort", "mpif90"]
    ),
}


@dataclass(frozen=True)
class Compilers:
    """Shell text, as in ReFrame's configuration. Either is empty if there is none."""

    plain: str = ""
    mpi: str = ""


def find_compilers(language: Language, named: str, variables: Mapping[str, str]) -> Compilers:
    """One that the environment names is returned even if it is not there: that is a fault."""

    def first_on_path(names: Sequence[str]) -> str:
        return next((name for name in names if shutil.which(name, path=variables.get("PATH"))), "")

    program = Path("".join(named.split()[:1])).name
    if program.startswith("mpi"):
        return Compilers(mpi=named)
    # On a Cray, plain `cc` is the MPI compiler.
    if "CRAYPE_VERSION" in variables and named in ("", language.default):
        return Compilers(mpi=language.default)
    wrapper = first_on_path(language.wrappers)
    if named not in ("", language.default):
        return Compilers(named, wrapper)
    # An MPI package brings wrappers for all three languages, with or without their compilers.
    wrapped = (output_of(wrapper, "-show", env=variables) or "").split()[:1] if wrapper else []
    is_hollow = wrapped and not first_on_path(wrapped)
    plain = first_on_path([language.default, *language.usual])
    return Compilers() if is_hollow and not plain else Compilers(plain, wrapper)


@dataclass(frozen=True)
class TrialBuild:
    """One source file with OpenMP, built anew in each run to see that the compiler still works."""

    compiler: str
    source: str
    executable: str
    #: Shell text, for before the source and for after it.
    flags: str = ""
    link_flags: str = ""

    @property
    def log(self) -> str:
        return f"{self.executable}.log"

    def run(self, directory: Path, variables: Mapping[str, str]) -> str:
        """Why it failed, in the compiler's words; empty if it did not."""
        files = shlex.join(["-o", self.executable, self.source])
        outputs: list[str] = []
        for openmp in _OPENMP_FLAGS:
            command = " ".join(
                filter(None, [self.compiler, openmp, self.flags, files, self.link_flags])
            )
            status, output = _run(command, directory / self.log, variables)
            if status == 0 and (directory / self.executable).exists():
                return ""
            outputs.append(f"$ {command}\n{output.strip() or f'exit code {status}, no executable'}")
            if status is None:
                break
        # The last lines are the ones that are stored, and the first flag is the likeliest.
        (directory / self.log).write_text("\n".join(reversed(outputs)) + "\n")
        return outputs[0].partition("\n")[2]


def _run(command: str, log: Path, variables: Mapping[str, str]) -> tuple[int | None, str]:
    """The exit code, or None if it hung, and the output."""
    with log.open("w") as output:
        try:
            status = subprocess.call(
                command,
                shell=True,
                cwd=log.parent,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_BUILD_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return None, f"error: it did not end within {_BUILD_SECONDS} s"
    return status, log.read_text(errors="replace")
