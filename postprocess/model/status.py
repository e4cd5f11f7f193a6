"""What a result asks of its reader."""

from collections.abc import Iterable
from enum import Enum


class Status(Enum):
    """Worst first."""

    #: Something broke or got slower. A command that reports this exits with 1.
    ACTION_NEEDED = "action-needed"
    #: Nothing is known to be wrong, but the measurements cannot rule it out.
    UNSETTLED = "unsettled"
    CLEAR = "clear"

    @classmethod
    def worst(cls, statuses: Iterable["Status"]) -> "Status":
        return min(statuses, key=list(cls).index)
