"""Finding, building and installing the checks' executables."""
