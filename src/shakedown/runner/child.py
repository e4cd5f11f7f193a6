"""The child process's entry point: ReFrame's command line, which exits when it is done."""

import ctypes
import logging
import signal
import sys
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1


def main(spec_file: Path, is_dry_run: bool) -> None:
    if sys.platform == "linux":
        # If Shakedown is killed outright, ReFrame cancels its jobs instead of running on unseen.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)

    if is_dry_run:
        # ReFrame's debug log takes over half of a dry run's time.
        logging.disable(logging.DEBUG)
    from reframe.frontend import cli

    class Loader(cli.RegressionCheckLoader):
        def load_all(self, *args: Any, **options: Any) -> Any:
            # No sooner: the harness reads the site's configuration as it is imported.
            from shakedown.harness.ordinary import frontend

            frontend.install(spec_file, is_dry_run)
            return super().load_all(*args, **options)

    cli.RegressionCheckLoader = Loader
    sys.argv[0] = "reframe"
    cli.main()


if __name__ == "__main__":
    main(Path(sys.argv.pop(1)), is_dry_run=sys.argv[1] == "--dry-run")
