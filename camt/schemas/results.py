"""The JSON files inside artifacts."""

from camt.schemas.manifest import Record
from camt.schemas.recipe import Condition, Features, Model, Objective


class Finding(Record):
    check: str
    split: str
    lines: list[int]
    set_aside: bool
    as_text: bool = False  # the rows stay, and their pictures do not

    @property
    def outcome(self) -> str:
        return "set aside" if self.set_aside else "used as text" if self.as_text else "kept"


class Findings(Record):
    rows: dict[str, int]  # usable, by split
    findings: list[Finding]


class Blueprint(Record):
    """All that is needed to build the network."""

    model: Model
    objective: Objective
    vocabulary_size: int
    feature_width: int | None  # None for a model that never saw a picture


class ModelSettings(Record):
    blueprint: Blueprint
    source: str
    target: str
    lowercase: bool
    features: Features | None  # None where the picture plays no part in translating
    encoder_weights: str | None  # their name and commit, or the digest of their folder


class Epoch(Record):
    step: int
    losses: dict[str, float]
    validation: float | None  # very short epochs are not all validated


class Curves(Record):
    epochs: list[Epoch]
    validation: float  # of the averaged weights, which are the model


class Score(Record):
    value: float
    signature: str
    interval: float | None = None  # half the width of the 95% bootstrap interval


class SplitScores(Record):
    rows: int
    rows_with_picture: int
    conditions: dict[Condition, dict[str, Score]]

    @property
    def headline(self) -> dict[str, Score]:
        return self.conditions.get("right") or self.conditions["none"]


class Scores(Record):
    splits: dict[str, SplitScores]
