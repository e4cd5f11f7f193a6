"""Finding a check's executable: in the stack, a module, a path, a source directory, or on PATH."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from shakedown.errors import CannotRun
from shakedown.site.extras import Site, Software, local_path
from shakedown.software.build import Build
from shakedown.software.probe import probe_build
from shakedown.software.program import Program
from shakedown.software.stack import Requirements, read_manifest
from shakedown.software.toolchain import Toolchain

# Where a prefix or a build tree keeps executables; the OSU benchmarks lie under libexec.
_DIRECTORIES = (".", "bin", "*", "*/bin", "libexec/*/mpi/*", "libexec/*/mpi/*/*")


@dataclass
class Executable:
    #: If it is missing, the name that a dry run uses.
    path: str
    #: Why it cannot be used; empty if it can.
    missing: str = ""
    #: Whether it was found by its name, on the PATH that the job's set-up gives here.
    is_on_path: bool = False
    #: Shell commands that a job runs first.
    exports: list[str] = field(default_factory=list)
    #: For the fingerprint: its Spack dependencies and lock file.
    facts: dict[str, str] = field(default_factory=dict)
    lock: str = ""
    #: What `shakedown stack` has to install and build for it.
    specs: list[str] = field(default_factory=list)
    build: Build | None = None


@dataclass(frozen=True)
class Locator:
    program: Program
    #: The program's key in the site's `software`.
    entry_name: str
    site: Site
    stack: Path
    toolchain: Toolchain
    #: The directory of the check's own files.
    sources: Path
    #: The path that the user gave with `-S program=`, if any.
    override: str
    dry_run: bool

    def locate(self) -> tuple[Executable, Requirements]:
        """Builds the executable if it comes from source, except in a dry run."""
        executable = Executable(self.program.names[0])
        try:
            self._search(executable, self.site.software.get(self.entry_name, Software()))
        except CannotRun as reason:
            executable.missing = str(reason)
        if self.program.is_found_in_job:
            executable.exports.append(f"export executable={_in_job(executable)}")
        return executable, Requirements(
            stack=str(self.stack),
            spack_env=self.site.spack_env,
            spack_repos=[str(local_path(repo)) for repo in self.site.spack_repos],
            specs=executable.specs,
            build=executable.build,
            setup=self._setup(executable) if executable.build else [],
        )

    def _search(self, executable: Executable, entry: Software) -> None:
        program, manifest = self.program, read_manifest(self.stack)
        setting = f"the site's software[{self.entry_name!r}]"
        elsewhere = self.override or entry.path or entry.source or entry.module
        spec = entry.spack or (program.spack if self.site.spack_env and not elsewhere else "")
        executable.specs = list(filter(None, [spec, *entry.libraries]))
        for package in filter(None, map(manifest.get, executable.specs)):
            executable.exports += package.exports
            executable.facts |= package.facts
            executable.lock = package.lock
        for name, value in entry.env_vars.items():
            executable.exports.append(f"export {name}={shlex.quote(str(value))}")

        if entry.source:
            executable.build = self._site_build(entry)
        if unbuilt := [s for s in (entry.spack, *entry.libraries) if s and s not in manifest]:
            raise CannotRun(f"Spack has not installed {unbuilt[0]}; run `shakedown stack`")
        if self.override:
            # Trials run in directories of their own, so a relative path would not resolve.
            is_path = "/" in self.override
            executable.path = str(local_path(self.override)) if is_path else self.override
        elif entry.path or spec in manifest:
            where = local_path(entry.path) if entry.path else Path(manifest[spec].prefix)
            if entry.path and not where.is_dir():
                executable.path = str(where)
            executable.path = _within(where, program.names)
        elif entry.source or program.source:
            executable.build = build = executable.build or self._probe_build(executable)
            if not Path(build.source).is_dir():
                raise CannotRun(f"there is no directory {build.source}; correct {setting}")
            if not self.dry_run:
                build.run(self._setup(executable))
            if build.done:
                executable.path = _within(build.directory, program.names)
        elif program.special_build and self.entry_name not in self.site.software:
            raise CannotRun(f"it needs a special build; name one in {setting}")
        elif "/" in program.names[0]:
            executable.path = self._given_path(program.names[0])
        elif program.is_found_in_job:
            executable.is_on_path = True
            # PBS, for one, does not hand the user's PATH on to the job.
            with suppress(CannotRun):
                executable.path = self.toolchain.which(program.names)
        else:
            executable.path = self.toolchain.which(program.names, f"; load it, or set {setting}")
            executable.is_on_path = True

    def _given_path(self, path: str) -> str:
        """Of a command that is a path, and not a name."""
        if Path(path).is_absolute():
            if self.program.is_found_in_job or _is_executable(Path(path)):
                return path
            raise CannotRun(f"there is no executable at {path}")
        is_staged = self.program.has_staged_files and ".." not in Path(path).parts
        if is_staged and _is_executable(self.sources / path):
            # A trial's directory links to the staged copy, which the compute nodes see.
            return path
        if _is_executable(Path(path)):
            return str(Path(path).absolute())
        raise CannotRun(f"there is no executable {path} in the directory src beside the check")

    def _setup(self, executable: Executable) -> list[str]:
        return [*self.toolchain.setup_commands(), *executable.exports]

    def _site_build(self, entry: Software) -> Build:
        commands = self.toolchain.build_commands(entry.build_system, entry.options)
        source = str(local_path(entry.source))
        depends_on = " ".join([self.toolchain.name, *entry.module, *entry.libraries])
        return Build(self.entry_name, source, commands, str(self.stack), depends_on)

    def _probe_build(self, executable: Executable) -> Build:
        return probe_build(
            name=self.entry_name,
            source=self.sources / self.program.source,
            executable=self.program.names[0],
            toolchain=self.toolchain,
            setup=self._setup(executable),
            stack=self.stack,
            dry_run=self.dry_run,
        )


def _in_job(executable: Executable) -> str:
    """A word of Bash for its path: the one found here if the node has it, or else the node's."""
    path, name = shlex.quote(executable.path), shlex.quote(Path(executable.path).name)
    if not executable.is_on_path:
        return path
    lookups = dict.fromkeys([f"type -P {path}", f"type -P {name}"])
    return f"$({' || '.join(lookups)} || echo {name})"


def _is_executable(file: Path) -> bool:
    return os.access(file, os.X_OK) and file.is_file()


def _within(where: Path, names: Sequence[str]) -> str:
    """The executable itself, or the first of the names in a directory."""
    inside = (file for name in names for d in _DIRECTORIES for file in where.glob(f"{d}/{name}"))
    for file in inside if where.is_dir() else [where]:
        if _is_executable(file):
            return str(file)
    expected = f"{' or '.join(names)} in" if where.is_dir() else "executable at"
    raise CannotRun(f"there is no {expected} {where}")
