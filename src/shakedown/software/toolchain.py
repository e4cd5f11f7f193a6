"""The modules, variables and compilers that a job will have."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from shakedown.errors import CannotRun


class Toolchain(ABC):
    #: The programming environment, and its C compiler.
    name: str
    cc: str

    @abstractmethod
    def variables(self) -> Mapping[str, str]:
        """The job's environment variables. Raises CannotRun if its modules do not load."""

    @abstractmethod
    def setup_commands(self) -> list[str]:
        """The shell commands that load the job's environment."""

    @abstractmethod
    def build_commands(self, build_system: str, options: Sequence[str]) -> list[str]:
        """The shell commands that build a source directory."""

    def which(self, names: Sequence[str], advice: str = "") -> str:
        """The first of the names that is on the job's PATH."""
        search_path = self.variables().get("PATH")
        for name in names:
            if executable := shutil.which(name, path=search_path):
                return str(Path(executable).absolute())
        raise CannotRun(f"no {' or '.join(names)} on PATH{advice}")
