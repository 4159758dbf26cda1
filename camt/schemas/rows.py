"""The rows of the Parquet tables that stages hand to each other."""

from typing import NamedTuple

# Ids that every vocabulary starts with. END also starts each target.
PAD, END = 0, 1
# The split of a row that shares its source with one split and its picture with another.
LINKING = "none"


class Row(NamedTuple):
    id: str  # a digest of source, target and picture
    split: str
    line: int  # from 1, in the split's files
    source: str
    target: str
    picture: str | None
    picture_hash: str | None


class Caption(NamedTuple):
    """A training source with its picture. It knows no target, so languages share their questions."""

    source: str
    picture_hash: str
    line: int


class Picture(NamedTuple):
    picture_hash: str
    picture: str


class Pair(NamedTuple):
    """One try at a question for a caption. It is accepted if `reason` is None."""

    source: str
    picture_hash: str
    round: int
    type: str = ""
    question: str = ""
    answer: str = ""
    sbert: float | None = None
    clip: float | None = None
    reason: str | None = None
    reply: str | None = None  # what the model said, where it could not be read
    verdict: str | None = None  # a reviewer's: accept, reject or edit; `written` for what an edit gave


class Example(NamedTuple):
    """A row as ids. Each text ends with END; a row with no accepted question has none, and no answer."""

    source: list[int]
    target: list[int]
    picture_hash: str | None
    question: list[int]
    answer: list[int]


class FeatureLocation(NamedTuple):
    picture_hash: str
    shard: str  # relative to the store
    row: int


def is_test(split: str) -> bool:
    return split not in ("train", "val", LINKING)
