import pytest

from support import around, both, save

STEADY = around(100)


def impact(command, *arguments):
    (found,) = command("impact", *arguments, "--format", "json").json["impacts"]
    return found


@pytest.fixture
def workload():
    return save(
        "t.csv",
        both(STEADY, around(60), test="Gtc", code="gtc", metric="write", unit="MB/s"),
        both(STEADY, STEADY, test="Gtc", code="gtc"),
        both(STEADY, around(125), test="Melt", code="lammps"),
        both(STEADY, [None] * 10, test="Water", code="nwchem"),
    )


def test_the_two_los_alamos_figures(command, workload):
    assert impact(command, "--loss", "40%", "--share", "5%")["loss_pct"] == pytest.approx(2)
    assert impact(command, workload, "--share", "gtc:write=5%")["loss_pct"] == pytest.approx(2)
    assert impact(command, "--loss", "25%", "--years", 5)["break_even_years"] == pytest.approx(1)


def test_shares_add_up_with_an_interval(command, workload):
    options = ["--share", "gtc:write=5%,lammps=50%", "--node-hours", "1e6"]
    found = impact(command, workload, *options)
    assert (found["loss_pct"], found["node_hours"]) == pytest.approx((12, 120_000))
    # Drift of 1.5% on each side, on 20 degrees of freedom, through 3% and 40% of the time.
    reach = 2.086 * 0.015 * 2**0.5 * 43
    assert found["loss_pct_high"] - found["loss_pct"] == pytest.approx(reach, rel=0.03)
    assert "120,000 (100," in command("impact", workload, *options).out


def test_what_broke_is_not_priced_in_silence(command, workload):
    done = command("impact", workload)
    assert done.status == 1
    assert "what failed or has no ratio in nwchem" in done.words


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ("lamps=5%", "matches nothing; the codes are"),
        ("gtc=60%,lammps=60%", "at most 100%"),
        ("gtc=6%,gtc:write=6%", "overlap"),
        ("gtc=0.3", "ambiguous"),
    ],
)
def test_bad_shares(command, workload, shares, message):
    done = command("impact", workload, "--share", shares)
    assert (done.status, message in done.err) == (2, True)
