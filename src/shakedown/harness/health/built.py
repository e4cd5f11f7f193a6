"""A health check whose program is built in each run, on the host that submits the jobs."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reframe.core.exceptions import SanityError

from shakedown.failures import Failure, FailureKind
from shakedown.files import write_atomically
from shakedown.harness.health.check import HealthCheck
from shakedown.job.collect import without_job
from shakedown.job.judging import first_error
from shakedown.job.plan import RECORD_FILE
from shakedown.job.spec import JobSpec, RunSpec
from shakedown.site.extras import Site, Software
from shakedown.software.compilers import LANGUAGES, Compilers, Language, TrialBuild, find_compilers
from shakedown.software.locate import Executable

#: A screening has a job for each node. This is where the first built its program, and its error.
_built: dict[tuple[str, str, TrialBuild], tuple[Path, str]] = {}


class BuiltHere(HealthCheck):
    """If the build fails, so does the check, without a job."""

    #: None if the environment does not load.
    compilers: Compilers | None = None

    @property
    def source_language(self) -> Language:
        return LANGUAGES["c"]

    def builds(self, compilers: Compilers) -> Sequence[TrialBuild]:
        raise NotImplementedError

    def build_of(self, compiler: str, source: str, executable: str, *defines: str) -> TrialBuild:
        """With the environment's own flags."""
        environ = self.current_environ
        flags = [*environ.cppflags, *getattr(environ, self.source_language.flags_key), *defines]
        return TrialBuild(compiler, source, executable, " ".join(flags), " ".join(environ.ldflags))

    def _find_software(
        self, entry: Software, spec: RunSpec, requested: JobSpec | None
    ) -> Executable:
        executable = super()._find_software(entry, spec, requested)
        if not self._toolchain.problem():
            language = self.source_language
            named = getattr(self.current_environ, language.key) or ""
            self.compilers = find_compilers(language, named, self._toolchain.variables())
        return executable

    def _plan_job(self, spec: RunSpec, requested: JobSpec | None, site: Site) -> None:
        super()._plan_job(spec, requested, site)
        if self.is_dry_run() or self._plan.skip_reason:
            return
        if self.compilers is None:
            self._fail(self._toolchain.problem(), None)
        else:
            for build in self.builds(self.compilers):
                self._build(build)

    def _build(self, build: TrialBuild) -> None:
        stage, key = Path(self.stagedir), (self.context.partition, self._toolchain.name, build)
        if key not in _built or not _built[key][0].exists():
            # ReFrame has not yet staged the check's files.
            shutil.copyfile(Path(self.prefix, self.sourcesdir, build.source), stage / build.source)
            _built[key] = stage, build.run(stage, self._toolchain.variables())
        directory, error = _built[key]
        if error:
            cause = f"{build.compiler} does not build {build.source}: {first_error(error)}"
            self._fail(cause, directory / build.log)
        if directory != stage:
            shutil.copy(directory / build.executable, stage)

    def _fail(self, cause: str, log: Path | None) -> None:
        stage = Path(self.stagedir)
        failure = Failure(FailureKind.OTHER, f"environment {self._toolchain.name}: {cause}")
        record = without_job(self._plan, stage, failure, log)
        self._plan.save(stage)
        write_atomically(stage / RECORD_FILE, record.to_json())
        self.shakedown = record.pack()
        raise SanityError(failure.cause)
