"""From what each node of a health check answered to a failure that names the nodes."""

from shakedown.job.health.answers import without_answers
from shakedown.job.health.diagnosis import diagnose

__all__ = ["diagnose", "without_answers"]
