"""How large a check's work is: its settings, its layout, and the name that states both."""

from contextlib import suppress
from typing import TYPE_CHECKING

from shakedown.errors import InputError
from shakedown.harness import partition
from shakedown.harness.layout import CannotRun, Layout, Scale
from shakedown.harness.order import Wanted
from shakedown.harness.setting import Setting
from shakedown.harness.site import Software
from shakedown.text import count

if TYPE_CHECKING:
    from shakedown.harness.benchmark import Benchmark

#: A node with fewer cores than this is taken for a laptop's or a test cluster's.
_PRODUCTION_CORES = 8

# The size that first came to each node count of a test, such as `1` before `10%`.
_CLAIMED: dict[tuple[str, str, str, int], str] = {}


def choose_settings(
    check: "Benchmark", asked: str, entry: Software, wanted: Wanted | None
) -> dict[str, int]:
    """Give each `setting` of the check its value, and return them."""
    is_cluster = not check.is_local() and check.node.cores >= _PRODUCTION_CORES
    chosen = asked or check.site.setting or ("production" if is_cluster else "small")
    check.is_small = chosen == "small"
    variables = [name for name in type(check).var_space if name != "variables"]  # Deprecated.
    names = [name for name in variables if isinstance(getattr(check, name, None), Setting)]
    for name in names:
        value = getattr(check, name)
        setattr(check, name, Setting(value if check.is_small else value.production))

    given = dict(entry.variables)
    siblings = [kind for kind in check.loaded_checks() if kind.code == check.code]
    # One code's checks have different variables, so only one that none could have is a mistake.
    for name in given.keys() - set(variables):
        if not any(name in sibling.var_space for sibling in siblings):
            raise InputError(f"software[{check.code!r}]['variables']: no check has {name!r}")
    given |= wanted.settings if wanted else {}
    for name, value in given.items():
        if name in variables:
            setattr(check, name, type(getattr(check, name))(value))
    if small := [name for name in [*names, "threads"] if getattr(check, name) < 1]:
        raise InputError(f"{small[0]} is {getattr(check, small[0])}; give 1 or more")
    return {name: int(getattr(check, name)) for name in names}


def choose_layout(check: "Benchmark", pool: partition.Pool, repeat: bool) -> tuple[Layout, str]:
    """The layout, and a remark if a share came out smaller than usual."""
    where, scale = check.current_partition, Scale(check.scale)
    nodes = scale.nodes(where.fullname, pool.usable)
    can_launch = partition.has_launcher(where) or check.site.launcher
    limit = check.max_nodes if can_launch else 1
    if limit and nodes > limit:
        raise CannotRun(f"it runs on at most {count(limit, 'node')}")
    if not can_launch and check.launched:
        check.ranks_per_node = 1
    layout = _nearest(check, nodes) if scale.is_share else check.place(nodes)
    if not can_launch and layout.ranks > 1:
        raise CannotRun(f"it needs {layout.ranks} ranks, and {where.fullname} has no launcher")

    claim = (check.name, where.fullname, check.current_environ.name, layout.nodes)
    if not repeat and (first := _CLAIMED.setdefault(claim, check.scale)) != check.scale:
        raise CannotRun(f"--scale {check.scale} is the same size as {first}")
    return layout, partition.shortfall(where.fullname, pool) if scale.is_share else ""


def _nearest(check: "Benchmark", nodes: int) -> Layout:
    """A share is approximate: give up to a tenth of it for a count that suits the code."""
    for fewer in range(nodes, nodes - nodes // 10 - 1, -1):
        with suppress(CannotRun):
            return check.place(fewer)
    return check.place(nodes)


def test_name(check: "Benchmark", settings: dict[str, int], layout: Layout) -> str:
    stated = {**settings, **check.settings(layout)}
    if check.max_ranks_per_node != 1:
        stated["ranks_per_node"] = layout.ranks_per_node
    if layout.threads > 1:
        stated["threads"] = layout.threads
    return " ".join([check.name, *(f"%{key}={value}" for key, value in stated.items())])
