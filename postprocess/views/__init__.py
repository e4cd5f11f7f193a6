"""Each analysis's result as a `View`: a status, a headline and typed tables."""
