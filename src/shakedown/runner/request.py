"""What the user asked to run, and the ReFrame options that say so."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from shakedown import checks, config
from shakedown.errors import InputError
from shakedown.harness.layout import Scale
from shakedown.harness.plan import Variant, new_run_id
from shakedown.text import check_label


@dataclass(frozen=True)
class Request:
    variants: Sequence[Variant] = (Variant("", []),)
    system: str | None = None
    configs: Sequence[str] = ()
    suites: Sequence[str] = ()
    codes: Sequence[str] = ()
    scales: Sequence[Scale] = ()
    trials: int | None = None
    #: Passed to ReFrame as they are, after ours, so that they have the last word.
    reframe_options: Sequence[str] = ()
    run: str = field(default_factory=new_run_id)

    def __post_init__(self) -> None:
        labels = [variant.label for variant in self.variants]
        if len(set(labels)) < len(labels):
            raise InputError("two variants have the same label; give each its own")

    def options(self) -> list[str]:
        variants = json.dumps({variant.label: variant.prefix for variant in self.variants})
        options = ["-c", str(Path(checks.__file__).parent), "-R"]
        options += [f"--config-file={file}" for file in self._config_files()]
        options += [f"--system={self.system}"] if self.system else []
        options += _any_tag(self.suites) + _any_tag([f"code:{code}" for code in self.codes])
        options += ["-S", f"run_id={self.run}", "-S", f"variants={variants}"]
        options += ["-S", f"trials={self.trials}"] if self.trials else []
        if self.scales:
            options += ["-P", "scale=" + ",".join(dict.fromkeys(s.text for s in self.scales))]
        # One job at a time: jobs on different nodes still share the network and file systems.
        return [*options, "--exec-policy=serial", "--exec-order=name", *self.reframe_options]

    def _config_files(self) -> list[str]:
        """The user's files, after our own for the system unless theirs is to be detected."""
        for file in self.configs:
            if not Path(file.removeprefix(":")).is_file():
                raise InputError(f"{file}: no such configuration file")
        passed_on = any(re.match("-C|--config-file", option) for option in self.reframe_options)
        in_environment = os.environ.get("RFM_CONFIG_FILES") or os.environ.get("RFM_CONFIG_PATH")
        detected = "" if self.configs or passed_on or in_environment else "generic"
        system = (self.system or detected).partition(":")[0]
        ours = [str(f) for f in Path(config.__file__).parent.glob("[!_]*.py") if f.stem == system]
        return [*ours, *self.configs]


def _any_tag(tags: Sequence[str]) -> list[str]:
    return ["-t", f"^({'|'.join(map(re.escape, tags))})$"] if tags else []


def parse_variant(text: str) -> Variant:
    """From `LABEL=PREFIX`. The prefix is split into words as a shell would, and no more."""
    label, equals, prefix = text.partition("=")
    if not equals:
        raise InputError(f"--variant {text!r} is not LABEL=PREFIX; for no prefix, write {text}=")
    try:
        words = shlex.split(prefix)
    except ValueError as error:
        raise InputError(f"--variant {text!r}: {error}; mend the prefix's quotes") from error
    if words and re.match(r"\w+=", words[0]):
        raise InputError(f"--variant {text!r}: a prefix is a command; write {label}='env {prefix}'")
    if words and "/" in words[0]:
        # Trials run in folders of their own.
        words[0] = str(Path(words[0]).expanduser().absolute())
    return Variant(check_label(label), words)
