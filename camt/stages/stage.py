"""What a stage is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import JsonValue

from camt.progress import Progress, Spread, silent
from camt.schemas.manifest import Contents, Identity
from camt.schemas.recipe import Recipe
from camt.storage.store import Artifact, Store, Work


@dataclass(frozen=True)
class Job:
    """What a stage works with."""

    recipe: Recipe
    store: Store
    upstream: Mapping[str, Artifact]  # by stage; a skipped stage is absent
    progress: Progress = silent
    api_key: str = field(default="", repr=False)  # where it does not come from the environment
    spread: Spread | None = None  # where there is a cluster

    def parts(self, stage: str, *names: str) -> dict[str, str]:
        artifact = self.upstream.get(stage)
        return {f"{stage}/{name}": artifact.part(name) for name in names} if artifact else {}


class Reads(NamedTuple):
    """The settings that affect a stage's output, and the digests of just the parts that it reads."""

    settings: dict[str, JsonValue]
    inputs: dict[str, str]


@dataclass(frozen=True)
class Stage:
    name: str
    version: int  # raised when the same settings and inputs would give another output
    needs: tuple[str, ...]
    reads: Callable[[Job], Reads]
    make: Callable[[Job, Work], Contents]
    wanted: Callable[[Recipe], bool] = lambda recipe: True
    # Why the stage's key cannot be known without doing work, if it cannot.
    obstacle: Callable[[Job], str | None] = lambda job: None

    def identity(self, job: Job) -> Identity:
        settings, inputs = self.reads(job)
        return Identity(stage=self.name, version=self.version, settings=settings, inputs=inputs)
