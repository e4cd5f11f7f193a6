"""A module for each output format. Each renders any `View`."""
