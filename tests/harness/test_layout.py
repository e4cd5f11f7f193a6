from collections import Counter
from math import prod
from types import SimpleNamespace

import pytest

from shakedown import InputError
from shakedown.errors import CannotRun
from shakedown.job.layout import Layout, Scale
from shakedown.job.plan import Plan
from shakedown.site.mounts import filesystem_type


@pytest.mark.parametrize(
    ("scale", "usable", "nodes"),
    [("2", 4, 2), ("2", None, 2), ("10%", 18688, 1868), ("29%", 100, 29), ("0.5%", 4, 1)],
)
def test_sizes(scale, usable, nodes):
    assert Scale(scale).nodes("s:p", usable) == nodes


def test_sizes_that_cannot_be_had():
    with pytest.raises(CannotRun, match="titan:batch has 18,688 usable nodes; --scale 20000"):
        Scale("20000").nodes("titan:batch", 18688)
    with pytest.raises(CannotRun, match="no known node count"):
        Scale("50%").nodes("s:p", None)


@pytest.mark.parametrize("text", ["0", "0%", "101%", "1.5", "-1", "all", ""])
def test_what_is_no_size(text):
    with pytest.raises(InputError):
        Scale(text)


def test_the_rank_grid():
    assert all(prod(Layout(1, ranks).grid()) == ranks for ranks in range(1, 300))
    assert [Layout(1, n).grid() for n in (2, 7, 36, 64)] == [
        (2, 1, 1),
        (7, 1, 1),
        (4, 3, 3),
        (4,) * 3,
    ]


@pytest.mark.parametrize("variants", [1, 2, 3, 5])
def test_the_order_of_variants_is_balanced(variants):
    order = list(
        Plan.executions(
            SimpleNamespace(
                warms_up=True, variants=[None] * variants, trials=2 * variants, first_trial=1
            )
        )
    )
    warm_up, trials = order[:variants], order[variants:]
    assert [(e.trial, e.variant) for e in warm_up] == [(0, v) for v in range(variants)]
    places = Counter((e.variant, index % variants) for index, e in enumerate(trials))
    assert set(places.values()) == {2}
    assert len(places) == variants**2
    # Equal mean positions: a steady drift favours no variant.
    totals = {sum(i for i, e in enumerate(trials) if e.variant == v) for v in range(variants)}
    assert len(totals) == 1


def test_the_innermost_mount_gives_the_file_system(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text("a / ext4 rw\nb /big\\040disk autofs rw\nc /big\\040disk lustre rw\n")
    assert filesystem_type("/big disk/run", mounts) == "lustre"
    assert filesystem_type("/big diskette", mounts) == "ext4"
