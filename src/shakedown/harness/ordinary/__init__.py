"""Giving trials to ReFrame tests that know nothing of Shakedown (docs/own-suite.md)."""
