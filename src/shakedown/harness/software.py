"""Finding a check's program: in Spack's stack, a module, a path, a source folder, or on PATH."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reframe.core import buildsystems, runtime
from reframe.core.environments import Environment
from reframe.core.exceptions import ReframeError

from shakedown.harness.build import Build
from shakedown.harness.layout import CannotRun
from shakedown.harness.site import Software, local_path
from shakedown.harness.stack import read_manifest, stack_folder

if TYPE_CHECKING:
    from shakedown.harness.benchmark import Benchmark

# Where a prefix or a build tree keeps programs; the OSU benchmarks lie under libexec.
_FOLDERS = (".", "bin", "*", "*/bin", "libexec/*/mpi/*", "libexec/*/mpi/*/*")


@dataclass
class Program:
    #: The name that a dry run uses if the program is absent.
    path: str
    #: Why it cannot be used; empty if it can.
    missing: str = ""
    #: Shell commands that a job runs first.
    exports: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    #: What `shakedown stack` has to do for it.
    specs: list[str] = field(default_factory=list)
    build: Build | None = None
    lock: str = ""


def provide(check: "Benchmark", entry: Software | None) -> Program:
    """Builds the program if it comes from source, except in a dry run."""
    program = Program(check.programs[0])
    try:
        _locate(check, entry, program)
    except CannotRun as obstacle:
        program.missing = str(obstacle)
    return program


def environments(check: "Benchmark") -> list[Any]:
    own = Environment(check.unique_name, check.modules, check.env_vars.items())
    return [check.current_partition.local_env, check.current_environ, own]


def setup_commands(check: "Benchmark", program: Program) -> list[str]:
    """What a script runs to see the software as a job does."""
    loading = runtime.emit_loadenv_commands(*environments(check))
    return [*check.current_partition.prepare_cmds, *loading, *program.exports]


def _locate(check: "Benchmark", named: Software | None, program: Program) -> None:
    entry = named or Software()
    name = check.software or check.code
    how = f"the site's software[{name!r}]"
    stack = stack_folder(check.site, check.current_partition.fullname)
    manifest = read_manifest(stack)
    elsewhere = check.program or entry.path or entry.source or entry.module
    spec = entry.spack or (check.spack if check.site.spack_env and not elsewhere else "")
    program.specs = list(filter(None, [spec, *entry.libraries]))
    for package in filter(None, map(manifest.get, program.specs)):
        program.exports += package.exports
        program.facts |= package.facts
        program.lock = package.lock
    program.exports += [f"export {k}={shlex.quote(str(v))}" for k, v in entry.env_vars.items()]

    if entry.source:
        program.build = _site_build(check, entry, stack)
    if unbuilt := [s for s in (entry.spack, *entry.libraries) if s and s not in manifest]:
        raise CannotRun(f"Spack has not installed {unbuilt[0]}; run `shakedown stack`")
    if check.program:
        # Trials run in folders of their own.
        program.path = str(local_path(check.program)) if "/" in check.program else check.program
    elif entry.path or spec in manifest:
        where = local_path(entry.path) if entry.path else Path(manifest[spec].prefix)
        program.path = str(where) if entry.path and not where.is_dir() else program.path
        program.path = _within(where, check.programs)
    elif entry.source or check.source:
        program.build = build = program.build or _own_build(check, stack)
        if not Path(build.source).is_dir():
            raise CannotRun(f"there is no folder {build.source}; correct {how}")
        if not check.is_dry_run():
            build.run(setup_commands(check, program))
        program.path = _within(build.folder, check.programs) if build.done else program.path
    elif check.special_build and not named:
        raise CannotRun(f"it needs a build of its own; name one as {how}")
    else:
        program.path = find_on_path(check, check.programs, f"; load it, or set {how}")


def find_on_path(check: "Benchmark", names: Sequence[str], advice: str = "") -> str:
    """The first of the names on the PATH that the job will have."""
    with loaded(check):
        found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        raise CannotRun(f"no {' or '.join(names)} on PATH{advice}")
    return str(Path(found).absolute())


def _within(where: Path, names: Sequence[str]) -> str:
    """The program itself, or the first of the names in a folder."""
    inside = (file for name in names for f in _FOLDERS for file in where.glob(f"{f}/{name}"))
    for file in inside if where.is_dir() else [where]:
        if file.is_file() and os.access(file, os.X_OK):
            return str(file)
    wanted = f"{' or '.join(names)} in" if where.is_dir() else "program at"
    raise CannotRun(f"there is no {wanted} {where}")


def _site_build(check: "Benchmark", entry: Software, stack: Path) -> Build:
    system = getattr(buildsystems, entry.build_system)()
    words = list(map(shlex.quote, entry.options))
    setattr(system, "options" if entry.build_system == "Make" else "config_opts", words)
    if entry.build_system == "CMake":
        system.builddir = "build"
    commands = system.emit_build_commands(check.current_environ)
    source = str(local_path(entry.source))
    depends_on = " ".join([check.current_environ.name, *entry.module, *entry.libraries])
    return Build(check.software or check.code, source, commands, str(stack), depends_on)


def _own_build(check: "Benchmark", stack: Path) -> Build:
    """A probe: one C file that uses MPI."""
    source = Path(check.prefix, check.sourcesdir, check.source)
    compiler = check.current_environ.cc
    with loaded(check):
        # On a Cray, plain `cc` is the MPI compiler.
        is_wrapper = "CRAYPE_VERSION" in os.environ or Path(compiler).name.startswith("mpi")
    found = find_on_path(check, [compiler if is_wrapper else "mpicc"], " to build it with")
    command = shlex.join([found, "-O2", "-o", check.programs[0], source.name])
    depends_on = check.current_environ.name + source.read_text()
    return Build(check.code, str(source.parent), [command], str(stack), depends_on)


@contextmanager
def loaded(check: "Benchmark") -> Iterator[None]:
    """This process's environment as the job's will be."""
    saved = runtime.snapshot()
    try:
        runtime.loadenv(*environments(check))
        yield
    except ReframeError as error:
        raise CannotRun(f"its modules do not load: {' '.join(str(error).split())}") from error
    finally:
        saved.restore()
