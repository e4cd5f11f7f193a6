"""What a check says about its executable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Program:
    #: The names that the executable goes by, in order of preference.
    names: Sequence[str]
    #: Its key in a site's `software`, where that is not the code's name.
    entry: str = ""
    #: Its package in Spack's own repository.
    spack: str = ""
    #: For a probe of our own, the C file to build it from.
    source: str = ""
    #: Whether the site must name it, because the one on PATH is probably another build.
    special_build: bool = False
    #: A feature that the partition must have.
    feature: str = ""
    #: Large or licensed input files, which the site supplies.
    site_inputs: Sequence[str] = ()
    #: Whether the job looks for it, so that it need not exist where the job is submitted.
    is_found_in_job: bool = False
    #: Whether its check has a `src`, in which a relative path may lie.
    has_staged_files: bool = False

    def other_build(self, entry: str, feature: str = "") -> "Program":
        """A special build of the same program, which the site names in its `software`."""
        return replace(self, entry=entry, feature=feature, spack="", special_build=True)
