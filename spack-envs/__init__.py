"""A Spack environment for each system, over the files in common/."""
