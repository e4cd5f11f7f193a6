"""The demo: a real mitigation that needs no reboot, and the programs to measure it with."""
