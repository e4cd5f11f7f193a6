"""Driving ReFrame as a child process, with a module for each mode of `shakedown run`."""
