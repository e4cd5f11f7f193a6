"""Sizes, placement and the fingerprint on a real Slurm: four nodes, on loopback."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import shakedown
from support import SHAKEDOWN, SMALL, need, script, site_config, spawn, wait_until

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


@pytest.fixture(scope="module")
def cluster():
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        for program in ("slurmctld", "slurmd", "munged", "lmp"):
            need(program)
        # Not pytest's folder, whose path may be too long for a socket.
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


def site(**more):
    return site_config(
        scheduler="squeue",
        launcher="srun",
        processor={"num_cpus": 1, "num_cpus_per_core": 1},
        env_vars=[[f"OMPI_MCA_{name}", value] for name, value in OPEN_MPI.items()],
        **more,
    )


def test_sizes_count_the_nodes_that_are_usable_now(cluster, command):
    slurm("scontrol", "update", "nodename=n4", "state=drain", "reason=test")
    options = ["--code", "lammps", "--scale", "1,2,100%", "--trials", 2, "--", *SMALL]
    done = command("run", "--label", "x", *site(extras={"shakedown": {"nodes": 4}}), *options)
    slurm("scontrol", "update", "nodename=n4", "state=resume")
    assert done.status == 0, done
    table = shakedown.load("x")
    assert table["nodes"].value_counts().to_dict() == {1: 2, 2: 2, 3: 2}
    assert set(table.query("nodes == 3")["nodelist"]) == {"n[1-3]"}


def test_a_rejected_job_is_a_stored_failure(cluster, command):
    options = ["--code", "syscall", "--trials", 2, "--", "-J", "partition=absent"]
    assert command("run", "--label", "x", *site(), *options).status == 1
    table = shakedown.load("x")
    assert list(table["result"]) == ["fail", "fail"]
    assert "invalid partition" in table["note"][0].lower()


def test_ctrl_c_cancels_the_job(cluster, tmp_path):
    hang = f'case "$PWD" in */trials/02-*) touch {tmp_path}/hung; exec sleep 99;; esac; exec "$@"'
    variant = f"x={script(tmp_path / 'hang.sh', hang)}"
    arguments = ["run", "--variant", variant, *site(), "--code", "syscall", "--", *SMALL]
    with subprocess.Popen([SHAKEDOWN, *arguments]) as run:
        wait_until((tmp_path / "hung").exists)
        run.send_signal(2)
    assert run.returncode == 3
    assert slurm("squeue", "-h", "--states=RUNNING,PENDING") == []
    assert list(shakedown.load("x")["result"]) == ["pass"]
