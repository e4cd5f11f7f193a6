"""The base classes of the health checks."""

from shakedown.harness.health.built import BuiltHere
from shakedown.harness.health.check import HealthCheck

__all__ = ["BuiltHere", "HealthCheck"]
