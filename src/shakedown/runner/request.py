"""What the user asked to run, and the ReFrame options that say so."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shakedown import checks as shipped_checks
from shakedown import config
from shakedown.errors import InputError
from shakedown.harness.order import Order, Wanted
from shakedown.harness.plan import Variant
from shakedown.text import check_label


@dataclass(frozen=True)
class Request:
    order: Order = field(default_factory=Order)
    system: str | None = None
    configs: Sequence[str] = ()
    #: Files and folders of the site's own checks.
    checks: Sequence[str] = ()
    suites: Sequence[str] = ()
    codes: Sequence[str] = ()
    scales: Sequence[str] = ()
    trials: int | None = None
    #: Whether jobs may run at the same time, as many as the partition's `max_jobs`.
    together: bool = False
    #: Passed to ReFrame as they are, after ours, so that they have the last word.
    reframe_options: Sequence[str] = ()

    def __post_init__(self) -> None:
        labels = [variant.label for variant in self.order.variants]
        if len(set(labels)) < len(labels):
            raise InputError("two variants have the same label; give each its own")
        if "--dry-run" in self.reframe_options:
            raise InputError("--dry-run is Shakedown's own option; put it before the --")

    def only(self, wanted: Sequence[Wanted]) -> "Request":
        """The same request, for exactly these allocations."""
        return replace(self, scales=(), order=replace(self.order, wanted=list(wanted)))

    @property
    def selects(self) -> bool:
        """Whether the user chose among the checks."""
        return bool(self.suites or self.codes) or self.passes_on("-[ntxTp]|--(name|tag|excl|prg)")

    def passes_on(self, pattern: str) -> bool:
        return any(re.match(pattern, option) for option in self.reframe_options)

    def options(self, order_file: Path) -> list[str]:
        folders = [Path(shipped_checks.__file__).parent, *self.checks]
        options = ["-R", *(f"--checkpath={folder}" for folder in folders)]
        options += [f"--config-file={file}" for file in self._config_files()]
        options += [f"--system={self.system}"] if self.system else []
        options += _any_tag(self.suites) + _any_tag([f"code:{code}" for code in self.codes])
        options += ["-S", f"order={order_file}"]
        options += ["-S", f"trials={self.trials}"] if self.trials else []
        if self.scales:
            options += ["-P", "scale=" + ",".join(dict.fromkeys(self.scales))]
        # Enough copies of each check for all the allocations that are wanted of it.
        classes = Counter(job.test.split()[0] for job in self.order.wanted or [])
        if (slots := max(classes.values(), default=1)) > 1:
            options += ["-P", "slot=" + ",".join(map(str, range(slots)))]
        # Jobs on different nodes still share the network and the file systems.
        if self.together:
            options += ["--exec-policy=async", "--exec-order=random"]
        else:
            options += ["--exec-policy=serial", "--exec-order=name"]
        return [*options, *self.reframe_options]

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> "Request":
        return cls(**{**fields, "order": Order.from_fields(fields["order"])})

    def _config_files(self) -> list[str]:
        """The user's files, after the one that ships for the system, if it is named."""
        for file in self.configs:
            if not Path(file.removeprefix(":")).is_file():
                raise InputError(f"{file}: no such configuration file")
        shipped = {file.stem: str(file) for file in Path(config.__file__).parent.glob("[!_]*.py")}
        named = shipped.get((self.system or "").partition(":")[0])
        in_environment = os.environ.get("RFM_CONFIG_FILES") or os.environ.get("RFM_CONFIG_PATH")
        if self.configs or in_environment or self.passes_on("-C|--config-file"):
            # A site's copy of a template takes its place.
            is_generic = named == shipped["generic"]
            return [*([shipped["generic"]] if is_generic else []), *self.configs]
        if site_file().exists() and not named:
            return [str(site_file())]
        return [named or shipped["generic"]]


def site_file() -> Path:
    """Where `shakedown init` writes, and where a configuration is found without -C."""
    home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return Path(home, "shakedown", "site.py").expanduser()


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
