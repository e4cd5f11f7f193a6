import reframe as rfm

from shakedown.harness import (
    CannotRun,
    FileSystem,
    HealthCheck,
    Inspection,
    Layout,
    declared_names,
    expandable_path,
    network_type,
    parameter,
)


@rfm.simple_test
class HealthFileSystem(HealthCheck, pin_prefix=True):
    """A declared file system is mounted and writable, and its nodes see the same files."""

    filesystem = parameter(declared_names())

    @property
    def declared(self) -> FileSystem:
        declared = self.context.site.filesystems or {"prefix": FileSystem("/", shared=False)}
        self.skip_if(self.filesystem not in declared, "a file system of another partition")
        return declared[self.filesystem]

    def require_applicable(self, layout: Layout) -> None:
        if self.declared.datawarp:
            raise CannotRun("a burst buffer is mounted only for a job that asks for it")
        if not self.context.site.filesystems:
            raise CannotRun(f"{self.context.partition} declares no 'filesystems'")

    def script_values(self) -> dict[str, str]:
        shared = "yes" if self.declared.shared else ""
        return {"path": expandable_path(self.declared.path), "shared": shared}

    def before_trial(self, layout: Layout) -> list[str]:
        # mpirun may not pass the job's variables on to other nodes.
        return ['(. ../../../health_values.sh && printf "%s\\n" "$path" >../../../job_path)']

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "filesystem.sh"]]

    def clean_up(self, variant: int) -> tuple[str, list[str]]:
        directory = f"{self.declared.path}/shakedown-{self.job_id}-{variant}"
        return directory, ["sh", "filesystem.sh", str(variant)]

    def inspection(self) -> Inspection:
        path = self.declared.path
        return Inspection(["filesystem"], subject=path, network_type=network_type(path))
