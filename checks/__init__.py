"""The ReFrame checks: one folder a code, with its test and its inputs."""
