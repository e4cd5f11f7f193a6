"""Kinds of failure: a trial's cause, less what differs from one job to the next."""

import re

_KINDS = {
    r"NODE.FAIL|ec_node_(failed|unavailable|halted)|lost communication": "node failure",
    r"TIME LIMIT|walltime": "the job's time limit",
    r"CANCELLED|cancelled in the queue": "the job was cancelled",
    r"^timed out": "timed out",
    r"^wrong answer": "wrong answer",
    r"^(sbatch|qsub):": "the scheduler rejected the job",
    r"^the job ended before": "the job ended early",
}


def kind_of(cause: str) -> str:
    for pattern, kind in _KINDS.items():
        if re.search(pattern, cause):
            return kind
    if crash := re.match(r"exit code \d+( \(SIG\w+\))?", cause):
        return crash[0]
    return cause or "no cause recorded"
