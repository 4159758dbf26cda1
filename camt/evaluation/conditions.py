"""The pictures that a test split is translated with: the right ones, shuffled ones, or none."""

import random
from collections.abc import Sequence

from camt.schemas.recipe import Condition


def picture_conditions(pictures: Sequence[str | None]) -> dict[Condition, list[str | None]]:
    """A row with no picture has none in any condition. Shuffling leaves no row its own picture."""
    distinct = sorted({picture for picture in pictures if picture})
    random.Random(0).shuffle(distinct)
    following = dict(zip(distinct, distinct[1:] + distinct[:1], strict=True))
    conditions: dict[Condition, list[str | None]] = {}
    if distinct:
        conditions["right"] = list(pictures)
    if len(distinct) > 1:
        conditions["shuffled"] = [following[picture] if picture else None for picture in pictures]
    conditions["none"] = [None] * len(pictures)
    return conditions
