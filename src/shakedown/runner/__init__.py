"""Driving ReFrame as a child process: `survey` finds what would run, `measure` runs it."""
