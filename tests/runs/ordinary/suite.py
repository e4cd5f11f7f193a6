"""A centre's suite, which knows nothing of Shakedown. The directory $MACHINE holds its faults."""

import os
from pathlib import Path

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import (
    fixture,
    parameter,
    performance_function,
    run_after,
    run_before,
    sanity_function,
)

MACHINE = Path(os.environ["MACHINE"])
REPORT = f"awk '{{ print \"cost:\", $1 * (1 + '$$' % 7 / 1000); print \"done\" }}' {MACHINE}/cost"


class Anywhere(rfm.RegressionTestPlugin):
    @run_after("init")
    def allow_anywhere(self):
        if not self.is_fixture():
            self.valid_systems, self.valid_prog_environs = ["*"], ["*"]


class Costed(Anywhere):
    @sanity_function
    def is_done(self):
        return sn.assert_found(r"^done", self.stdout)

    @performance_function("s")
    def time(self):
        return sn.extractsingle(r"cost: (\S+)", self.stdout, 1, float)


class Built(Anywhere):
    @run_before("compile")
    def describe_build(self):
        self.sourcepath, self.executable = "kernel.c", "./kernel"
        self.build_system = "SingleSource"
        self.build_system.cflags = (MACHINE / "flags").read_text().split()
        self.prebuild_cmds = [f"echo {type(self).__name__} >>{MACHINE}/builds"]


@rfm.simple_test
class Compiled(rfm.RegressionTest, Built, Costed):
    tags = {"nightly"}  # noqa: RUF012
    executable_opts = [f"{MACHINE}/cost"]  # noqa: RUF012


@rfm.simple_test
class OnlyCompiled(rfm.CompileOnlyRegressionTest, Built):
    pass


@rfm.simple_test
class Sized(rfm.RunOnlyRegressionTest, Costed):
    size = parameter([1, 2])
    tags = {"nightly"}  # noqa: RUF012
    executable = REPORT


@rfm.simple_test
class Referenced(rfm.RunOnlyRegressionTest, Costed):
    executable = REPORT
    reference = {"*": {"time": (10, None, 0.2, "s")}}  # noqa: RUF012


@rfm.simple_test
class Unmeasured(rfm.RunOnlyRegressionTest, Anywhere):
    executable = f"cat {MACHINE}/motd"

    @sanity_function
    def greets(self):
        return sn.assert_found("welcome", self.stdout)


@rfm.simple_test
@rfm.xfail("ticket 12")
class KnownBad(rfm.RunOnlyRegressionTest, Anywhere):
    executable = f"cat {MACHINE}/motd"

    @sanity_function
    def is_mended(self):
        return sn.assert_found("mended", self.stdout)


class Binary(rfm.CompileOnlyRegressionTest, Built):
    pass


@rfm.simple_test
class WithBinary(rfm.RunOnlyRegressionTest, Costed):
    binary = fixture(Binary, scope="environment")

    @run_after("setup")
    def use_binary(self):
        self.executable = f"{self.binary.stagedir}/kernel {MACHINE}/cost"


class Measurement(rfm.RunOnlyRegressionTest, Anywhere):
    executable = REPORT

    @sanity_function
    def is_done(self):
        return sn.assert_found(r"^done", self.stdout)


@rfm.simple_test
class Relayed(rfm.RunOnlyRegressionTest, Anywhere):
    """Its value is its fixture's."""

    measurement = fixture(Measurement, scope="partition")
    executable = "true"
    sanity_patterns = sn.assert_true(True)

    @performance_function("s")
    def time(self):
        output = Path(self.measurement.stagedir, self.measurement.stdout.evaluate())
        return sn.extractsingle(r"cost: (\S+)", str(output), 1, float)


@rfm.simple_test
class Dependent(rfm.RunOnlyRegressionTest, Costed):
    @run_after("init")
    def depend(self):
        self.depends_on("OnlyCompiled")

    @run_after("setup")
    def use_binary(self):
        self.executable = f"{self.getdep('OnlyCompiled').stagedir}/kernel {MACHINE}/cost"


@rfm.simple_test
class Elsewhere(rfm.RunOnlyRegressionTest, Costed):
    executable = REPORT

    @run_after("init")
    def allow_anywhere(self):
        self.valid_systems, self.valid_prog_environs = ["another"], ["*"]
