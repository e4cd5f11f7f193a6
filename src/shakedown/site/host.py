"""What the machine that Shakedown runs on shows of itself."""

import getpass
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from shakedown.site.mounts import PARALLEL, mounted

#: In a launcher's path or its `--version`.
_MPI_SIGNS = {
    "pals": r"/pals\b|mpi\w+ version [\d.]+ revision",
    "openmpi": r"Open MPI|OpenRTE|Spectrum MPI",
    "intelmpi": r"Intel\(R\) MPI",
    "mpich": r"HYDRA",
}


def output_of(*command: str, env: Mapping[str, str] | None = None) -> str | None:
    """A command's output; None if it is absent, fails or hangs."""
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            env=env,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def processor() -> dict[str, int]:
    """Counted afresh, because ReFrame caches its own count and ignores a container's limit."""
    if not hasattr(os, "sched_getaffinity"):
        return {"num_cpus": os.cpu_count() or 1, "num_cpus_per_core": 1}
    cores, sockets = set(), set()
    for cpu in os.sched_getaffinity(0):
        topology = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
        cores.add(_text(topology / "thread_siblings_list") or str(cpu))
        sockets.add(_text(topology / "physical_package_id"))
    return {"num_cpus": len(cores), "num_cpus_per_core": 1, "num_sockets": len(sockets)}


def _text(file: Path) -> str:
    return file.read_text() if file.exists() else ""


def memory_gib() -> int:
    return max(1, round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30))


def gpus() -> int:
    return len(list(Path("/dev").glob("nvidia[0-9]*")))


def mpi_family(launcher: str, variables: Mapping[str, str] | None = None) -> str:
    """Whose `mpirun` or `mpiexec` is on PATH; empty if none is, or it does not say."""
    path = shutil.which(launcher, path=(variables or os.environ).get("PATH"))
    said = f"{Path(path).resolve()} {output_of(path, '--version', env=variables)}" if path else ""
    return next((name for name, sign in _MPI_SIGNS.items() if re.search(sign, said)), "")


def mpi_launcher() -> str:
    """ReFrame's name for the launcher on PATH."""
    if not shutil.which("mpirun"):
        return "mpiexec" if shutil.which("mpiexec") else "local"
    names = {"openmpi": "mpirun-openmpi", "intelmpi": "mpirun-intelmpi", "pals": "mpiexec"}
    return names.get(mpi_family("mpirun"), "mpirun")


def env_vars() -> list[list[str]]:
    """Open MPI refuses root, which is who runs most containers."""
    names = ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM")
    return [[name, "1"] for name in names] if os.geteuid() == 0 else []


def modules_system() -> str:
    if "LMOD_CMD" in os.environ:
        return "lmod"
    return "envmod" if "MODULESHOME" in os.environ and shutil.which("modulecmd") else "nomod"


def filesystems(mounts: Path = Path("/proc/mounts")) -> dict[str, object]:
    """A directory that the user can write in on each parallel file system."""
    types = mounted(mounts)
    named = [os.environ.get(name) for name in ("SCRATCH", "PSCRATCH", "WORK", "MEMBERWORK")]
    declared: dict[str, object] = {}
    for point in (point for point, kind in types.items() if kind in PARALLEL):
        from_variables = [
            Path(path) for path in named if path and Path(path).resolve().is_relative_to(point)
        ]
        user = getpass.getuser()
        places = [
            *from_variables,
            *(point / part / user for part in (".", "scratch", "users")),
            point,
        ]
        if directory := next((place for place in places if os.access(place, os.W_OK)), None):
            words = ("".join(filter(str.isalnum, part)) for part in point.parts[1:])
            declared["-".join(words) or types[point]] = str(directory)
    return declared
