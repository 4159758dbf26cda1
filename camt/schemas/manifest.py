"""What the store records about an artifact and about a run."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel, ConfigDict, JsonValue

FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Identity(Record):
    """All that decides an artifact's content, and nothing else. Its digest is the artifact's key."""

    stage: str
    version: int
    settings: dict[str, JsonValue]
    inputs: dict[str, str]


class Contents(Record):
    """What a stage says of its output: digests of parts that are smaller than a file, and counts to show."""

    parts: dict[str, str] = {}
    facts: Mapping[str, int | float] = {}


def describe(facts: Mapping[str, int | float]) -> str:
    return "; ".join(f"{name} {value:,}" for name, value in facts.items())


class Manifest(Identity, Contents):
    format: int = FORMAT
    key: str
    files: dict[str, str]
    packages: dict[str, str]
    created: datetime
    seconds: float


class Run(Record):
    format: int = FORMAT
    name: str
    number: int
    created: datetime
    # Plain JSON, so that a run still opens after a setting is renamed.
    recipe: dict[str, JsonValue]
    artifacts: dict[str, str]  # stage: key
    changes: str | None = None  # in the rows and pictures, since the version before

    @property
    def label(self) -> str:
        return f"{self.name}@{self.number}"
