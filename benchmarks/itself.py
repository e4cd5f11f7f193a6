"""Real false alarms: twenty interleaved comparisons of a probe with itself, on this machine.

python benchmarks/itself.py
"""

import subprocess
import tempfile
from collections import Counter

from measuring import SHAKEDOWN

import shakedown

if __name__ == "__main__":
    verdicts = Counter()
    for _ in range(20):
        with tempfile.TemporaryDirectory() as directory:
            run = ["run", "--variant=a=", "--variant=b=", "--code=syscall", "--store=store"]
            run += ["--", "-S", "size=200000"]
            subprocess.run([SHAKEDOWN, *run], cwd=directory, check=True, capture_output=True)
            verdicts.update(shakedown.compare("a", "b", store=f"{directory}/store")["verdict"])
    print(dict(verdicts))
