"""Writes test cases in each of ReFrame's layouts, escaping nothing, as ReFrame does."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timezone


@dataclass
class Case:
    name: str = "Net"
    #: Each metric's value and unit.
    figures: dict = field(default_factory=lambda: {"bw": (100.0, "MB/s"), "lat": (2.0, "us")})
    nodes: int = 1
    job: int = 1
    result: str = "pass"
    descr: str = "a test"
    limits: tuple = (0, None, None)

    @property
    def unix(self):
        return 1772618400 + 60 * self.job

    @property
    def stamp(self):
        return datetime.fromtimestamp(self.unix, timezone.utc).isoformat()

    @property
    def nodelist(self):
        return ",".join(f"n{n + 1}" for n in range(self.nodes))

    @property
    def info(self):
        return f"{self.name} /0123abcd @demo:cpu+gnu"

    def groups(self):
        return [cell for figure in self.figures.values() for cell in (*figure, *self.limits)]


def _text(rows, delimiter="|"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def _heads(case, parts=("value", "unit", "ref", "lower_thres", "upper_thres")):
    return [f"{metric}_{part}" for metric in case.figures for part in parts]


def headerless(cases, old=False):
    return _text(
        [
            *(c.stamp, "reframe 3.9.0", f"{c.name} on demo:cpu using gnu" if old else c.info),
            *(f"jobid={c.job}", f"{metric}={value}", "ref={} (l={}, u={})".format(*c.limits), unit),
        ]
        for c in cases
        for metric, (value, unit) in c.figures.items()
    )


def version_4_0(cases):
    head = "job_completion_time,version,display_name,system,partition,environ,jobid,result"
    rows = (
        [c.stamp, "reframe 4.0.5", c.name, "demo", "cpu", "gnu", c.job, c.result, *c.groups()]
        for c in cases
    )
    parts = ("value", "unit", "ref", "lower", "upper")
    return _text([[*head.split(","), *_heads(cases[0], parts)], *rows], ",")


def default(cases, delimiter="|"):
    head = "result job_completion_time descr environ job_completion_time_unix job_nodelist jobid"
    rows = (
        [
            *(c.result, c.stamp, c.descr, "gnu", c.unix, c.nodelist, c.job, c.name, "cpu"),
            *(*c.groups(), "demo"),
        ]
        for c in cases
    )
    header = [*head.split(), "name", "partition", *_heads(cases[0]), "system"]
    return _text([header, *rows], delimiter)


def line_a_metric(cases):
    head = "job_completion_time|version|info|jobid|perf_var=perf_value"
    return f"{head}|ref=perf_ref (l=perf_lower_thres, u=perf_upper_thres)|perf_unit\n" + (
        headerless(cases)
    )


def eessi(cases):
    head = ["job_completion_time", "display_name", "system", "partition", "environ", "jobid"]
    parts = ("var", "value", "lower_thres", "upper_thres", "unit")
    rows = (
        [c.stamp, c.name, "demo", "cpu", "gnu", c.job]
        + [x for m, (value, unit) in c.figures.items() for x in (m, value, None, None, unit)]
        for c in cases
    )
    return _text([[*head, *_heads(cases[0], parts)], *rows])


def report(cases, **extras):
    testcases = [
        {
            **{"name": c.name, "system": "demo", "partition": "cpu", "environ": "gnu"},
            **{"jobid": str(c.job), "result": c.result, "job_completion_time_unix": c.unix},
            "job_nodelist": c.nodelist.split(","),
            "perfvalues": {f"demo:cpu:{m}": [v, *c.limits, u] for m, (v, u) in c.figures.items()},
        }
        for c in cases
    ]
    session = {"data_version": "4.2", "uuid": f"session-{cases[0].job}", **extras}
    return json.dumps({"session_info": session, "runs": [{"testcases": testcases}]})


def old_report(cases):
    testcases = [
        {
            **{"name": c.name, "system": "demo:cpu", "environment": "gnu", "jobid": c.job},
            **{"result": "success", "nodelist": c.nodelist.split(",")},
            "perfvars": [{"name": m, "value": v, "unit": u} for m, (v, u) in c.figures.items()],
        }
        for c in cases
    ]
    session = {"data_version": "3.0", "time_start": "2023-12-01T14:32:11+0200"}
    return json.dumps({"session_info": session, "runs": [{"testcases": testcases}]})


LAYOUTS = {
    "2.x": lambda cases: headerless(cases, old=True),
    "3.x": headerless,
    "4.0": version_4_0,
    "4.3": default,
    "commas": lambda cases: default(cases, ","),
    "tabs": lambda cases: default(cases, "\t"),
    "multiline": line_a_metric,
    "eessi": eessi,
    "report": report,
    "old report": old_report,
}
