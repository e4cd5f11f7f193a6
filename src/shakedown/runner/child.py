"""The child process's entry point: ReFrame's command line, which exits when it is done."""

import ctypes
import logging
import signal
import sys
from pathlib import Path

_PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    if sys.platform == "linux":
        # If Shakedown is killed outright, ReFrame cancels its jobs instead of running on unseen.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)

    spec_file = Path(sys.argv.pop(1))
    if sys.argv[1] == "--dry-run":
        # ReFrame's debug log takes over half of a dry run's time.
        logging.disable(logging.DEBUG)
    from reframe.frontend.cli import main

    from shakedown.harness.ordinary import frontend

    frontend.install(spec_file, is_dry_run=sys.argv[1] == "--dry-run")
    sys.argv[0] = "reframe"
    main()
