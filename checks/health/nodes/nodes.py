import reframe as rfm

from shakedown.harness import CannotRun, HealthCheck, Inspection, Layout, variable


@rfm.simple_test
class HealthHardware(HealthCheck, pin_prefix=True):
    """Each node's fingerprint has the memory, cores, GPUs and links of its kind."""

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "present.sh", "hardware"]]

    def inspection(self) -> Inspection:
        stated, kinds = self.facilities.hardware(), self.facilities.kinds()
        return Inspection(["hardware"], stated=stated, kinds=kinds)


@rfm.simple_test
class HealthLimits(HealthCheck, pin_prefix=True):
    """No rank's resource limits are below its peers', or below those of the last pass."""

    #: Whether to disregard earlier runs, so that this run's limits hold from now on.
    accept_limits = variable(int, value=0, loggable=False)

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "present.sh", "limits"]]

    def inspection(self) -> Inspection:
        earlier = [] if self.accept_limits else self.facilities.earlier_limits()
        return Inspection(["limits"], stated=earlier, kinds=self.facilities.kinds())


@rfm.simple_test
class HealthClocks(HealthCheck, pin_prefix=True):
    """The nodes' clocks agree."""

    def require_applicable(self, layout: Layout) -> None:
        if layout.nodes < 2:
            raise CannotRun("one node has no other clock to compare with")

    def commands(self, layout: Layout) -> list[list[str]]:
        return [["sh", "clock.sh"]]

    def inspection(self) -> Inspection:
        return Inspection(["clock"])
