"""`init` on a real Slurm is in test_slurm.py. The reports here are written after the manuals."""

from pathlib import Path

from shakedown.site import host, queues
from shakedown.site.queues import NodeShape


def test_slurms_partitions():
    report = """\
debug|c1|up|128|2|2|257000|30:00|(null)|(null)
cpu*|c1|up|128|2|2|257000|1-12:00:00|(null)|(null)
cpu*|c2|up|256|2|2|515000|1-12:00:00|(null)|(null)
gpu|g1|up|64|1|1|128000|infinite|gpu:a100:4(S:0),nvme:1|ib
old|k1|down|272|1|4|96000|infinite|(null)|knl,quad
"""
    cpu, gpu = queues.distinct(queues.from_sinfo(report))
    assert (cpu.name, len(cpu.nodes), cpu.max_minutes) == ("cpu", 2, 36 * 60)
    assert (cpu.shape, gpu.shape, gpu.max_minutes) == (
        NodeShape(128, 2, 2, 250),
        NodeShape(64, 1, 1, 125, 4),
        0,
    )


def test_pbs_pro_and_torque():
    pro = "{}\n     state = free\n     resources_available.mem = 192gb\n"
    pro += "     resources_available.ncpus = 48\n     resources_assigned.ncpus = 0\n\n"
    (queue,) = queues.from_pbsnodes(pro.format("a") + pro.format("b"))
    assert (list(queue.nodes), queue.shape) == (["a", "b"], NodeShape(48, memory_gib=192))
    torque = "n1\n     np = 16\n     status = ncpus=16,physmem=67108864kb\n     gpus = 2\n"
    assert queues.from_pbsnodes(torque)[0].shape == NodeShape(16, memory_gib=64, gpus=2)


def test_parallel_file_systems(tmp_path, monkeypatch):
    (tmp_path / "fs" / "mine").mkdir(parents=True)
    monkeypatch.setenv("SCRATCH", str(tmp_path / "fs" / "mine"))
    Path("mounts").write_text(f"a / ext4 rw\nb {tmp_path}/fs lustre rw\n")
    parallel, local = host.filesystems(Path("mounts")).values()
    assert (parallel, local["shared"]) == (str(tmp_path / "fs" / "mine"), False)


def test_init_writes_what_later_commands_find(command):
    system = command("init", "--format", "json").json["system"]
    assert command("list", "--code", "syscall", "--format", "json").json["system"] == system
    again = command("init")
    assert (again.status, "--force" in again.err) == (2, True)
