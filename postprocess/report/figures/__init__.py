"""The report's figures. In each, above 1 is better, and the margin is shaded."""

from collections.abc import Iterator

from shakedown.postprocess.report.contents import Contents
from shakedown.postprocess.report.figures import courses, curves, ratios, trials
from shakedown.postprocess.report.figures.canvas import Drawing


def draw(contents: Contents) -> Iterator[Drawing]:
    rules = contents.question.rules
    if comparison := contents.comparison:
        yield from ratios.by_system(comparison)
        yield from ratios.patch_sets(comparison)
        yield from trials.boxes(comparison, contents.results.table)
        yield from curves.by_node_count(comparison)
        yield from curves.by_message_size(comparison)
    if contents.history:
        yield from courses.over_time(contents.history, rules.margin)
    if contents.screening:
        yield from courses.over_nodes(contents.screening)
    yield from ratios.by_site(contents.sites, rules.margin)
