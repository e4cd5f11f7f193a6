"""Starting the numerical libraries cheaply, for commands that only read and compute."""

import gc
import os
import sys
from typing import Any

import click


class AnalysisCommand(click.Command):
    """It owns its process and starts no job, so nothing else inherits what is set here."""

    def invoke(self, context: click.Context) -> Any:
        if "numpy" not in sys.modules:
            # Nothing multiplies matrices, yet each BLAS would spin up a thread for every core.
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            # Arrow's own allocator keeps what it frees from NumPy.
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            # The libraries' million objects live to the end: searching them for garbage is wasted.
            gc.disable()
            import shakedown.postprocess.queries.comparison  # noqa: F401

            gc.freeze()
            gc.enable()
        return super().invoke(context)
