import xml.etree.ElementTree as xml

import pytest
from markdown_it import MarkdownIt

from support import around, both, save

HOSTILE = "=[bold]<b>|`x`*$y$*\x1b[2J&amp;"
CONTRACT = """site system partition environ test nodes metric candidate unit better n_base n_new
base new change_pct ratio ratio_low ratio_high p_value q_value verdict"""


@pytest.fixture
def mixed():
    flat = [both(around(1), around(1), test=f"flat{i}") for i in range(30)]
    return save(
        "t.csv",
        *flat,
        both(around(1), around(1.2), test="slow"),
        both(around(1, 0.2), around(1, 0.2), test="noisy"),
        both(around(1e9), around(2e9), test="slower " + "very-long-name" * 9, metric="m" * 70),
        both(around(1), [None] * 10, test=HOSTILE),
    )


def test_the_table_reads_from_the_answer_down(command, mixed):
    out = command("compare", mixed).out
    lines = out.splitlines()
    assert (
        lines[0]
        == "Action needed: 1 failed, 2 regressed of 34 series; 1 inconclusive."
        + (lines[0].partition("inconclusive.")[2])
    )
    assert max(map(len, lines[1:])) <= 100
    verdicts = [line.split()[0] for line in lines[4:] if "/10" in line or "10/" in line]
    assert verdicts == ["failed", "regressed", "regressed", "inconclusive"]
    assert out.index("0.500") < out.index("0.833")
    assert "flat" not in out
    assert "30 cleared" in out
    assert "no fingerprints" in lines[-1]
    assert "[bold]" in out
    assert "\x1b" not in out
    assert "flat29" in command("compare", mixed, "--all").out


def test_settings_are_shown_where_they_tell_tests_apart(command):
    save("t.csv", *(both(around(1), around(1), test=f"Ior %api={a} %block=1g") for a in "xy"))
    out = command("compare", "t.csv").out
    assert "Ior %api=x " in out
    assert "%block" not in out


def test_json_and_csv_hold_the_contract(command, mixed):
    document = command("compare", mixed, "--format", "json").json
    assert (document["baseline"], document["environment_changes"]) == ("before", [])
    assert set(document["rows"][0]) >= set(CONTRACT.split())
    assert document["rows"][0]["test"] == HOSTILE

    rows = command("compare", mixed, "--format", "csv").rows
    assert list(rows[0]) == list(document["rows"][0])
    assert rows[0]["test"] == "'" + HOSTILE
    assert float(rows[1]["ratio"]) == pytest.approx(0.5)


def test_markdown_keeps_names_as_text(command, mixed):
    page = MarkdownIt("js-default", {"html": True}).render(
        command("compare", mixed, "--format", "markdown").out
    )
    assert page.partition("</table>")[0].count("<tr>") == 35
    assert r"<td>=[bold]&lt;b&gt;|`x`*$y$*\x1b[2J&amp;amp;</td>" in page


@pytest.mark.parametrize(("strict", "failures", "skipped"), [([], 3, 1), (["--strict"], 4, 0)])
def test_junit_fails_what_the_exit_status_fails(command, mixed, strict, failures, skipped):
    root = xml.fromstring(command("compare", mixed, "--format", "junit", *strict).out)
    counts = [root.find("testsuite").get(name) for name in ("tests", "failures", "skipped")]
    assert counts == ["34", str(failures), str(skipped)]
    assert "it crashed" in root.find(".//failure").get("message")
