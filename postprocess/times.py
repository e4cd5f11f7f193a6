"""Times as people and logs write them."""

from datetime import datetime, timezone

from dateutil.parser import isoparse

UTC_FORMAT = "%Y-%m-%dT%H:%M:%S.%f+00:00"


def parse_time(text: str) -> datetime:
    """An ISO 8601 date or time, in UTC. One without a zone is in this machine's zone.

    Raises ValueError for any other spelling: 01/02/2026 is two different days.
    """
    try:
        return isoparse(text).astimezone(timezone.utc)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            "is not an ISO 8601 time; write it as 2026-03-04 or 2026-03-04T09:30+01:00"
        ) from error
