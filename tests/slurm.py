"""A real Slurm: four nodes, on loopback."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support import need, spawn, wait_until

CONFIG = """\
ClusterName=shakedown
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
SlurmdSpoolDir={home}/spool-%n
TmpFS={home}/tmp-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MpiDefault=pmix
NodeName=n[1-4] NodeHostname={host} NodeAddr=127.0.0.1 Port=[{node_ports}] CPUs=1 RealMemory=500
PartitionName=batch Nodes=ALL Default=YES State=UP
"""
OPEN_MPI = {"btl": "self,tcp", "pml": "ob1", "btl_tcp_if_include": "lo", "mpi_yield_when_idle": "1"}


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def slurm(program, *arguments):
    return spawn(*arguments, program=program).out.split()


@contextmanager
def four_nodes():
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        for program in ("slurmctld", "slurmd", "munged", "lmp"):
            need(program)
        # Not pytest's directory, whose path may be too long for a socket.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = free_ports(5)
        (home / "slurm.conf").write_text(
            CONFIG.format(
                host=socket.gethostname().split(".")[0],
                user=getpass.getuser(),
                home=home,
                ports=ports,
                node_ports=",".join(map(str, ports[1:])),
            )
        )
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        for name, value in OPEN_MPI.items():
            patch.setenv(f"OMPI_MCA_{name}", value)
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "munge.key").chmod(0o600)

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        places = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", "-f", *(f"--{k}={home}/munge.{v}" for k, v in places.items()))
        wait_until((home / "munge.sock").exists)
        start("slurmctld", "-D")
        for node in ("n1", "n2", "n3", "n4"):
            (home / f"tmp-{node}").mkdir()
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: slurm("sinfo", "-h", "-o", "%t %D") == ["idle", "4"])
        yield
        slurm("scancel", "--partition=batch")


@contextmanager
def drained(node):
    slurm("scontrol", "update", f"nodename={node}", "state=drain", "reason=test")
    try:
        yield
    finally:
        slurm("scontrol", "update", f"nodename={node}", "state=resume")
