"""The report's figures. In each, above 1 is better, and the margin is shaded."""
