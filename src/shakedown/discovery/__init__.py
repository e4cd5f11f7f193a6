"""`shakedown init`: look at the machine, and write its configuration."""
