"""Seeing the whole: means, trends with size, patch sets side by side, other places."""

import pandas as pd
import pytest

import shakedown
from support import around, both, save, side

STEADY = around(100)


def test_many_metrics_do_not_outvote_one():
    osu = [both(STEADY, STEADY, test="Osu", code="osu", metric=f"time_{n}") for n in range(200)]
    lammps = both(STEADY, around(100 / 0.64), test="Melt", code="lammps")
    means = {m["code"]: m for m in shakedown.compare(pd.concat([*osu, lammps])).attrs["means"]}
    assert [means[code]["ratio"] for code in (None, "osu", "lammps")] == pytest.approx(
        [0.8, 1, 0.64]
    )
    assert means[None]["ratio_low"] < 0.8 < means[None]["ratio_high"] < 0.85
    # They come from the same trials, so two hundred metrics are no surer than one.
    assert means["osu"]["ratio_low"] < 0.97


def test_a_loss_that_grows_with_size(command):
    sizes = {1: 1.0, 16: 1.05, 256: 1.1, 4096: 1.16}
    save(
        "t.csv",
        *(
            both(STEADY, around(100 * k), test=f"Milc %tasks={n}", nodes=n)
            for n, k in sizes.items()
        ),
        *(both(STEADY, around(110), test="Flat", nodes=n) for n in sizes),
    )
    trends = command("compare", "t.csv", "--format", "json").json["scaling"]
    assert [(t["test"], t["trend"]) for t in trends] == [("Milc", "worse"), ("Flat", "unclear")]
    assert trends[0]["per_doubling"] == pytest.approx(1.16 ** (-1 / 12), abs=1e-3)
    assert "The slowdown grows with node count in 1 of 2" in command("compare", "t.csv").out


def test_what_each_patch_set_added(command):
    levels = {"base": 100, "kpti": 125, "retpoline": 125, "microcode": 200}
    save("t.csv", *(side(label, around(level)) for label, level in levels.items()))
    rows = shakedown.compare("t.csv").set_index("candidate").loc[[*levels][1:]]
    assert list(rows["step_from"]) == [*levels][:-1]
    assert list(rows["step_ratio"]) == pytest.approx([0.8, 1, 0.625])
    assert "0.800* 1.000 0.625*" in " ".join(command("compare", "t.csv").out.split())


def test_places_are_compared_only_on_purpose(command):
    save("t.csv", side("a", STEADY, environ="gnu"), side("a", around(120), environ="cray"))
    assert command("compare", "t.csv").status == 2
    document = command("compare", "t.csv", "--across", "environ", "--format", "json").json
    (row,) = document["rows"]
    assert (document["baseline"], row["candidate"], row["verdict"]) == ("gnu", "cray", "regressed")
