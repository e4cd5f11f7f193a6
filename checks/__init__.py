"""The ReFrame checks: a directory for each code, with its test and its inputs."""
