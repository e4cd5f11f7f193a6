import reframe as rfm

from shakedown.harness.dd import ByteCopy


@rfm.simple_test
class Syscall(ByteCopy, pin_prefix=True):
    """The cost of entering the kernel: reads and writes that do no other work."""

    code = "syscall"
    target = "/dev/null"
    size = 2_000_000
