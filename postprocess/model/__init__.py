"""The table of measurements, and what every analysis needs to know about it."""
