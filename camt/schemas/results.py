"""The JSON files inside artifacts."""

from camt.errors import examples
from camt.schemas.manifest import Record
from camt.schemas.recipe import Condition, Features, Model, Objective, Probe
from camt.schemas.rows import is_test

LEAKS = ALSO_IN_TRAIN, NEARLY_IN_TRAIN, PICTURE_IN_TRAIN = "also in train", "nearly in train", "picture also in train"
WRONG_PICTURES = "wrong pictures"
SIGNIFICANT = 0.05
FEWEST_ROWS = 30  # with a picture, to tell what it is worth


class Finding(Record):
    check: str
    split: str
    lines: list[int]
    set_aside: bool
    as_text: bool = False  # the rows stay, and their pictures do not

    @property
    def outcome(self) -> str:
        return "set aside" if self.set_aside else "used as text" if self.as_text else "kept"

    @property
    def where(self) -> str:
        return f"{self.lines[0]} to {self.lines[-1]}" if self.check == WRONG_PICTURES else examples(self.lines)

    def __str__(self) -> str:
        return f"{self.check.capitalize()}: {len(self.lines):,} of {self.split} (lines {self.where}), {self.outcome}"


class Findings(Record):
    rows: dict[str, int]  # usable, by split
    findings: list[Finding]

    @property
    def grave(self) -> list[Finding]:
        """Those that a summary names."""
        return [
            found
            for found in self.findings
            if found.set_aside or found.check == WRONG_PICTURES or (found.check in LEAKS and is_test(found.split))
        ]


class Blueprint(Record):
    """All that is needed to build the network."""

    model: Model
    objective: Objective
    vocabulary_size: int
    feature_width: int | None  # None for a model that never saw a picture
    stems: tuple[int, ...] = ()  # of each token, where the picture is evidence for words


class ModelSettings(Record):
    blueprint: Blueprint
    source: str
    target: str
    lowercase: bool
    features: Features | None  # None where the picture plays no part in translating
    encoder_weights: str | None  # their name and commit, or the digest of their folder
    mask: Probe | None = None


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


class Comparison(Record):
    """Of BLEU, by the paired bootstrap."""

    rows: int
    gain: float
    p: float

    @property
    def better(self) -> bool:
        return self.gain > 0 and self.p < SIGNIFICANT

    def __str__(self) -> str:
        return f"{self.gain:+.2f} (p = {self.p:.3f})"


class Subset(Record):
    rows: int
    conditions: dict[Condition, dict[str, Score]]

    @property
    def headline(self) -> dict[str, Score]:
        return self.conditions.get("right") or self.conditions["none"]


class SplitScores(Subset):
    rows_with_picture: int
    subsets: dict[str, Subset] = {}
    by_length: dict[str, Subset] = {}
    right_against: dict[Condition, Comparison] = {}  # on the unseen rows that have a picture
    sweep: dict[int, float] = {}  # BLEU on the rows with a picture, by the percentage of wrong ones


class PictureVerdict(Record):
    helped: bool | None  # None where the evidence cannot tell
    text: str


class Scores(Record):
    splits: dict[str, SplitScores]
    right_against: dict[Condition, Comparison] = {}  # all splits together
    verdict: PictureVerdict | None = None


class Retrieval(Record):
    candidates: int
    at_1: float  # percent
    at_10: float


class Accuracy(Record):
    rows: int
    percent: float


class Attention(Record):
    picture_hash: str
    words: list[tuple[str, list[float]]]  # each with its weight on the global vector and on each patch


class Analysis(Record):
    gate: float | None
    retrieval: Retrieval | None
    answers: dict[Condition, Accuracy]
    attention: list[Attention]
    commute: Accuracy | None


class StudyLine(Record):
    split: str
    subset: str
    rows: int
    arm: str
    scores: dict[str, list[float]]  # by metric, then seed
    against_baseline: list[Comparison]  # by seed


class StudyTable(Record):
    name: str
    seeds: tuple[int, ...]
    baseline: str
    lines: list[StudyLine]
    helped: dict[str, list[bool | None]]  # by arm, then seed
    validation: dict[str, list[float]] = {}  # the loss, likewise
