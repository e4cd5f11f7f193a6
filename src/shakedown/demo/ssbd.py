"""Run a command with the Spectre variant 4 mitigation off or on: ssbd.py off|on COMMAND...

Speculative store bypass disable (SSBD) is set for a process and all that it starts, with no
privilege. This file imports nothing of Shakedown's, so that it starts quickly.
"""

import ctypes
import os
import sys

_PR_SET_SPECULATION_CTRL, _PR_SPEC_STORE_BYPASS = 53, 0
# The kernel's words are about the speculation: the mitigation is on when that is disabled.
_CONTROL = {"off": 2, "on": 4}


def main(state: str, command: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if not hasattr(libc, "prctl"):
        sys.exit("error: only Linux has the switch")
    arguments = map(ctypes.c_ulong, (_PR_SPEC_STORE_BYPASS, _CONTROL[state], 0, 0))
    if libc.prctl(_PR_SET_SPECULATION_CTRL, *arguments) != 0:
        sys.exit(f"error: cannot turn the mitigation {state}: {os.strerror(ctypes.get_errno())}")
    os.execvp(command[0], command)


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in _CONTROL:
        sys.exit("usage: ssbd.py off|on COMMAND...")
    main(sys.argv[1], sys.argv[2:])
