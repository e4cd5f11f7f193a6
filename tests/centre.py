"""A centre with a ReFrame suite of its own, and faults to plant in its machine."""

import textwrap
from pathlib import Path

SUITE = Path(__file__).parent / "runs" / "ordinary"
MEASURED = {"Compiled", "Sized %size=1", "Sized %size=2", "Referenced", "WithBinary", "Dependent"}
MEASURED |= {"Relayed"}
_HEADER = """\
import reframe as rfm
import reframe.utility.sanity as sn

class Base(rfm.RunOnlyRegressionTest):
    valid_systems, valid_prog_environs = ["*"], ["*"]
    executable = "echo cost: 1"

    @sanity_function
    def has_cost(self):
        return sn.assert_found("cost", self.stdout)

    @performance_function("s")
    def time(self):
        return sn.extractsingle(r"cost: (\\S+)", self.stdout, 1, float)

class WhichNode(rfm.RunOnlyRegressionTest):
    executable, sanity_patterns = "echo cost: ${SLURM_JOB_NODELIST#n}", sn.assert_true(True)
"""


def healthy_machine(patch):
    machine = Path("machine").absolute()
    machine.mkdir()
    patch.setenv("MACHINE", str(machine))
    plant(cost=10, motd="welcome", flags="-O1")
    return machine


def plant(**files):
    for name, text in files.items():
        Path("machine", name).write_text(f"{text}\n")


def suite_of(**bodies):
    """Options for a suite with a test of each name. Each changes what it must of a common base."""
    text = _HEADER
    for name, body in bodies.items():
        body = textwrap.indent(textwrap.dedent(body).strip() or "pass", "    ")
        text += f"\n@rfm.simple_test\nclass {name}(Base):\n{body}\n"
    Path("suite").mkdir(exist_ok=True)
    Path("suite/tests.py").write_text(text)
    return ["--checks", "suite"]


def results(done):
    return {result["test"]: result for result in done.json["results"]}


def verdicts(command, *labels):
    rows = command("compare", *labels, "--format", "csv", "--all").rows
    return {row["test"]: row["verdict"] for row in rows}
