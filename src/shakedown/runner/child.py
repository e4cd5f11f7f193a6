"""The child process's entry point: ReFrame's command line, which exits when it is done."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    if sys.platform == "linux":
        # If Shakedown is killed outright, ReFrame cancels its jobs instead of running on unseen.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)

    from reframe.frontend.cli import main

    sys.argv[0] = "reframe"
    main()
