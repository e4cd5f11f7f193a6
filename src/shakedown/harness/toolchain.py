"""A test case's modules, variables and compilers, as ReFrame knows them."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from reframe.core import buildsystems, runtime
from reframe.core.environments import Environment
from reframe.core.exceptions import ReframeError

from shakedown.errors import CannotRun
from shakedown.software.toolchain import Toolchain


class ReFrameToolchain(Toolchain):
    def __init__(self, check: Any) -> None:
        self._partition, self._environ = check.current_partition, check.current_environ
        of_check = Environment(check.unique_name, check.modules, check.env_vars.items())
        self._environments = [self._partition.local_env, self._environ, of_check]
        self.name, self.cc = self._environ.name, self._environ.cc

    def variables(self) -> Mapping[str, str]:
        saved = runtime.snapshot()
        try:
            runtime.loadenv(*self._environments)
            return dict(os.environ)
        except ReframeError as error:
            raise CannotRun(f"its modules do not load: {' '.join(str(error).split())}") from error
        finally:
            saved.restore()

    def setup_commands(self) -> list[str]:
        return [*self._partition.prepare_cmds, *runtime.emit_loadenv_commands(*self._environments)]

    def build_commands(self, build_system: str, options: Sequence[str]) -> list[str]:
        system = getattr(buildsystems, build_system)()
        words = list(map(shlex.quote, options))
        setattr(system, "options" if build_system == "Make" else "config_opts", words)
        if build_system == "CMake":
            system.builddir = "build"
        return list(system.emit_build_commands(self._environ))
