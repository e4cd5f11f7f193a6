"""Which cells belong to which column, when some columns have spread over several cells."""

from collections.abc import Sequence
from itertools import pairwise

from shakedown.postprocess.readers.perflog.shapes import NAME_START, CellShape


def align(cells: Sequence[str], columns: Sequence[CellShape]) -> list[slice | None] | None:
    """Each column's cells; None for a column that could be read in more than one way.

    Returns None if there is no way at all to read the cells as these columns.
    """
    spare = len(cells) - len(columns)
    if spare <= 0:
        fits = not spare and all(c.whole.fullmatch(x) for c, x in zip(columns, cells, strict=True))
        return [slice(index, index + 1) for index in range(len(cells))] if fits else None

    forward = _boundaries(cells, columns, spare)
    if len(cells) not in forward[-1]:
        return None
    mirrored = [c._replace(first=c.last, last=c.first) if c.first else c for c in columns[::-1]]
    backward = _boundaries(cells[::-1], mirrored, spare)[::-1]
    possible = [a & {len(cells) - at for at in b} for a, b in zip(forward, backward, strict=True)]
    return [
        slice(min(start), min(end)) if len(start) == len(end) == 1 else None
        for start, end in pairwise(possible)
    ]


def _boundaries(cells: Sequence[str], columns: Sequence[CellShape], spare: int) -> list[set[int]]:
    """For each number of columns, how many cells they could have used up."""
    reached = [{0}]
    names = {at for at, cell in enumerate(cells) if NAME_START.match(cell)}
    for index, column in enumerate(columns):
        barred = set() if column.holds_names else names
        starts = reached[-1] - barred
        ends = {at + 1 for at in starts if column.whole.fullmatch(cells[at])}
        if column.first and starts:
            spreading = False
            for at in range(min(starts), index + spare + 1):
                spreading = spreading and at not in barred
                if spreading and column.last.fullmatch(cells[at]):
                    ends.add(at + 1)
                spreading = bool(
                    (spreading and column.middle.fullmatch(cells[at]))
                    or (at in starts and column.first.fullmatch(cells[at]))
                )
        reached.append(ends)
    return reached
