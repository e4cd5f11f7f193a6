"""Loading what a user names, and handing it to an analysis."""
