import contextlib
import time
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shakedown
from support import around, both, save, shared_data, side

CSV = "test,metric,unit,value\nfft,time,µs,1.5\nfft,time,µs,2.5e+03\n"
HEADER = (
    "result|job_completion_time|descr|environ|job_completion_time_unix|job_nodelist|jobid|name|"
    "partition|bw_value|bw_unit|bw_ref|bw_lower_thres|bw_upper_thres|system"
)


def line(value="100", result="pass", name="Net", descr="", ref="0|None|None", job="7"):
    return (
        f"{result}|2026-03-04T10:00:00|{descr}|gnu|1772618400.5|n1,n2|{job}|{name}|cpu|"
        f"{value}|MB/s|{ref}|demo"
    )


def perflog(*lines):
    Path("Net.log").write_text("\n".join([HEADER, *lines]) + "\n")
    return shakedown.load("Net.log")


def test_a_perflog_row():
    (row,) = perflog(line(name="Net %n=2 %.repeat_no=3", descr="two\nlines")).itertuples()
    assert (row.test, row.metric, row.value, row.unit) == ("Net %n=2", "bw", 100, "MB/s")
    assert (row.system, row.partition, row.environ, row.nodes) == ("demo", "cpu", "gnu", 2)
    assert row.time == pd.Timestamp("2026-03-04T10:00:00.5Z")
    assert pd.isna(row.reference)


def test_failures_dry_runs_and_missed_references():
    table = perflog(
        line("None", "fail"),
        line("None", job="null"),
        line("50", "fail", ref="100|-0.1|None"),
        line("2.4", ref="0|None|2.5"),
    )
    assert list(table["result"]) == ["fail", "out-of-bounds", "pass"]
    assert list(table["value"].dropna()) == [50, 2.4]
    assert (table["lower_bound"][1], table["upper_bound"][2]) == (90, 2.5)


def test_a_shifted_row_is_recovered():
    assert list(perflog(line("1"), line("2", name="Net %m=a|b"), line("3"))["value"]) == [1, 2, 3]
    assert list(perflog(line("1") + "  ")["system"]) == ["demo"]


@given(st.data())
def test_a_mangled_file_is_read_or_refused(data):
    text = data.draw(st.sampled_from([CSV, f"{HEADER}\n{line()}\n"])).encode()
    start = data.draw(st.integers(0, len(text)))
    insert = data.draw(
        st.binary(max_size=4) | st.sampled_from([b'"', b"|", b"\n", b"e999", b"9" * 30])
    )
    Path("f").write_bytes(text[:start] + insert + text[start + data.draw(st.integers(0, 9)) :])
    with contextlib.suppress(shakedown.InputError):
        table = shakedown.load("f")
        assert (table["test"] != "").all()


def test_real_reframe_4_10_perflogs_never_misread():
    table = shakedown.load(shared_data("perflogs/generated-4.10.4/generic/default/Probe.log"))
    assert (table["value"].count(), table["value"].sum()) == (9, 330.5)
    awkward = shakedown.load(shared_data("perflogs/generated-4.10.4/generic/default/Probe.log.h0"))
    values = awkward.dropna(subset="value").groupby("metric")["value"].agg(set).to_dict()
    assert values == {"bw": {101.5, 50.25}, "lat": {2.25, 9.5}}


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        f"\ufeff{CSV}".encode("utf-16-be"),
        CSV.replace("\n", "\r\n").encode(),
        CSV.replace(",", ";").encode(),
        CSV.replace(",", ";").replace(".", ",").encode("cp1252"),
        CSV.replace(",", "\t").encode(),
        CSV.replace("test,metric,unit,value", "Test, Metric, UNIT, Value").encode(),
        f"March results\n\n{CSV},,,\n\n".encode(),
    ],
)
def test_csv_spellings(content):
    Path("t.csv").write_bytes(content)
    table = shakedown.load("t.csv")
    assert list(table["value"]) == [1.5, 2500]
    assert set(table["unit"]) == {"µs"}


@pytest.mark.parametrize(
    "text", ["2026-03-14", "14/03/2026", "3/14/2026", "14.03.2026", "14 Mar 2026", "March 14, 2026"]
)
def test_date_spellings(text):
    spelt, plain = (
        shakedown.load(side("a", [1], time=text)),
        side("a", [1], time="2026-03-14T00:00"),
    )
    assert spelt["time"][0] == shakedown.load(plain)["time"][0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "t.csv: not a file of results"),
        (b"\x00\x01\xff", "t.csv: not a file of results"),
        (b"test,metric,value\n", "t.csv: holds no measurement"),
        (b"test,metric,value\na,b,1\na,b,fast\n", "t.csv:3: value 'fast' is not a usable number"),
        (b"test,metric,value\na,b,inf\n", "t.csv:2: value 'inf'"),
        (b"test,metric,value\na,b,1,5\n", "t.csv:2: the row has 4 cells"),
        (b"test;metric;value\na;b;1,234\n", "a decimal comma or a thousands separator"),
        (b"test,metric,value\na,b,None\n", "t.csv:2: the row has no value"),
        (b"test,metric,value\n,b,1\n", "t.csv:2: the row names no test"),
        (b"test,metric,value\n\x81,b,1\n", "t.csv: is not UTF-8, UTF-16 or Windows-1252"),
        (b'test,metric,value,note\na,b,1,"open\na,b,2,\n', "unclosed quote"),
        (b"test,metric,value,value\na,b,1,2\n", "'value' appears twice"),
        (b"test,metric,value,time\na,b,1,01/02/2026\n", "t.csv:2: time '01/02/2026'"),
        (b"test,metric,value,better\na,b,1,up\n", "write higher or lower"),
        (b"test,metric,mean,sd,n\na,b,1,-1,5\n", "a summary needs"),
        (b"PAR1 and no more", "Parquet file is damaged"),
    ],
)
def test_bad_files_name_the_place_and_the_cause(command, content, message):
    Path("t.csv").write_bytes(content)
    done = command("export", "t.csv")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_an_unrelated_file_in_a_directory_is_named(command):
    Path("logs").mkdir()
    Path("logs/a.csv").write_text(CSV)
    Path("logs/core").write_bytes(b"\x7fELF\xff")
    done = command("export", "logs")
    assert len(done.rows) == 2
    assert "core" in done.err


def test_a_time_without_a_zone_is_local(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        table = shakedown.load(
            side("a", [1, 2], time=["2026-03-04 09:00", "2026-03-04T09:00+01:00"])
        )
    time.tzset()
    assert list(table["time"].dt.hour) == [14, 8]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_reads_back_unchanged(command, name):
    names = ["=1+1", "'=quoted", "-x", 'a,"b"', "two\nlines", "NA", "007"]
    rows = [
        side("@a", [0.1 + 0.2, None], test=n, time="2026-03-04T09:00:00.123456Z") for n in names
    ]
    summary = pd.DataFrame([{"label": "b", "test": "s", "metric": "m", "mean": 1, "sd": 2, "n": 3}])
    pd.concat([*rows, summary]).to_parquet("in.parquet")
    assert command("export", "in.parquet", "-o", name).status == 0
    assert list(shakedown.load(name)["test"].unique()) == [*names, "s"]
    pd.testing.assert_frame_equal(shakedown.load(name), shakedown.load("in.parquet"))


def test_export_writes_json_and_spares_its_source(command):
    save("t.csv", both([1 / 3], [None], time="2026-03-04T09:00Z"))
    first, second = command("export", "t.csv", "--format", "json").json
    assert (first["value"], first["time"]) == (1 / 3, "2026-03-04T09:00:00.000000+00:00")
    assert (second["value"], second["result"], second["note"]) == (None, "fail", "it crashed")
    assert command("export", "t.csv", "-o", "t.csv").status == 2


def test_a_dated_trial_in_two_sources_counts_once():
    save("a.csv", side("x", [1, 1, 2], run="r"))
    save("b.csv", side("x", [1, 1, 2, 3], run="r"))
    assert list(shakedown.load("a.csv", "b.csv")["value"]) == [1, 1, 2, 3]
    assert len(shakedown.load(side("x", around(1)), side("x", around(1)))) == 20
