import shlex

import reframe as rfm

from shakedown.harness import CannotRun, HealthCheck, Inspection, Layout

# mpirun, and any script in /bin/sh, may keep the job's functions and variables from its ranks.
SAVE_MODULE_SYSTEM = (
    "{ declare -f module _module_raw; "
    'declare -p MODULEPATH LOADEDMODULES _LMFILES_ "${!MODULES@}" "${!__MODULES_@}" '
    '"${!LMOD_@}" "${!__LMOD_@}" "${!_ModuleTable@}"; :; } >module_system.sh 2>/dev/null'
)


@rfm.simple_test
class HealthModules(HealthCheck, pin_prefix=True):
    """The site's `modules`, and those of its `software`, load on every node."""

    every_environ = True

    def require_applicable(self, layout: Layout) -> None:
        if not self.facilities.modules():
            self.skip_if(not self.facilities.is_first_environ, "it names no modules of its own")
            raise CannotRun(f"{self.context.partition} lists no 'modules'")
        self.facilities.require_module_command()

    def script_values(self) -> dict[str, str]:
        groups = map(shlex.join, self.facilities.modules())
        return {"groups": f"({shlex.join(groups)})"}

    def before_trial(self, layout: Layout) -> list[str]:
        return [SAVE_MODULE_SYSTEM]

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["bash", "modules.sh"]]

    def inspection(self) -> Inspection:
        return Inspection(["modules"])
