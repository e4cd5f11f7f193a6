"""Judging a machine by a site's criteria, and learning criteria from a baseline."""
