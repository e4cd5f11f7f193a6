"""Each series over time: its change points and trends, and which of them raise an alarm."""
