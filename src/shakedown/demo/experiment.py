"""What the demo can compare on this machine."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from shakedown.job.spec import Variant

_LABELS = ("off", "on")


@dataclass(frozen=True)
class DemoExperiment:
    variants: list[Variant]
    description: str
    #: Said again just above the verdicts.
    reminder: str


def _state_under(prefix: list[str]) -> str | None:
    """What the kernel says of the mitigation in a process started with the prefix."""
    query = ["sed", "-n", "s/^Speculation_Store_Bypass:[[:space:]]*//p", "/proc/self/status"]
    done = subprocess.run([*prefix, *query], capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else None


def choose_experiment() -> DemoExperiment:
    switch = [sys.executable, "-I", "-S", str(Path(__file__).with_name("ssbd.py"))]
    variants = [Variant(label, [*switch, label]) for label in _LABELS]
    off, on = (_state_under(variant.prefix) for variant in variants)
    if off and on and off != on:
        return DemoExperiment(
            variants,
            "Measuring with the Spectre variant 4 mitigation (SSBD) off and on, interleaved.",
            "The cost of the Spectre variant 4 mitigation (SSBD) on this machine:",
        )
    state = _state_under([])
    return DemoExperiment(
        [Variant(label, []) for label in _LABELS],
        "This kernel has no switch for the Spectre variant 4 mitigation"
        + (f" (its state is fixed at '{state}')" if state else "")
        + ", so the demo compares the machine with itself: `off` and `on` are the same.",
        "The mitigation cannot be switched here, so this is the machine compared with itself:",
    )
