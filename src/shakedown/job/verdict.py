"""What an ordinary ReFrame test says of one of its trials. It is kept in the trial's directory."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from shakedown import serialization
from shakedown.errors import BadOutput
from shakedown.failures import Failure
from shakedown.files import write_atomically
from shakedown.record import Figure

_FILE = "verdict.json"


@dataclass(frozen=True)
class Verdict:
    figures: list[Figure] = field(default_factory=list)
    failure: Failure | None = None
    #: Why the test skipped itself on seeing the output, if it did. Then it is no trial.
    skip_reason: str = ""
    remarks: list[str] = field(default_factory=list)

    def save(self, directory: Path) -> None:
        write_atomically(directory / _FILE, json.dumps(serialization.dump(self)).encode())

    @classmethod
    def exists(cls, directory: Path) -> bool:
        return (directory / _FILE).exists()

    @classmethod
    def load(cls, directory: Path) -> "Verdict":
        try:
            return serialization.load(cls, json.loads((directory / _FILE).read_bytes()), "verdict")
        except ValueError as error:
            raise BadOutput(f"{directory / _FILE} is damaged: {error}") from error
