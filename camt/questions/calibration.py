"""Thresholds that tell true pairs from pairs that belong to another row."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from camt.errors import UserError
from camt.questions.filters import Filters
from camt.schemas.rows import Pair
from camt.storage.files import lot

FEWEST_PAIRS = 50
Scored = NDArray[np.float64]  # [SBERT and CLIP, pairs]


class Rates(NamedTuple):
    """In percent, on the held-out half."""

    filters: str
    min_sbert: float | None
    min_clip: float | None
    true_kept: float
    mismatched_rejected: float
    swapped_rejected: float


class Calibration(NamedTuple):
    calibrated_on: int
    held_out: int
    rates: list[Rates]  # the first has the thresholds to use


def calibrate(pairs: Sequence[Pair], filters: Filters, keep: float) -> Calibration:
    """On half of the pictures, each filter gets the highest threshold that keeps that share of the true pairs."""
    halves = [
        [pair for pair in pairs if (lot("calibrate", pair.picture_hash) < 0.5) == first] for first in (True, False)
    ]
    if len(pairs) < FEWEST_PAIRS or min(len({pair.source for pair in half}) for half in halves) < 2:
        raise UserError(f"Calibrating takes {FEWEST_PAIRS} pairs with different pictures, and there are {len(pairs)}.")

    def scored(some: Sequence[Pair]) -> Scored:
        return np.array([filters.sbert_scores(some), filters.clip_scores(some)]) if some else np.zeros((2, 0))

    sbert, clip = (math.floor(1000 * least) / 1000 for least in np.quantile(scored(halves[0]), 1 - keep, axis=1))
    choices = [("both", sbert, clip), ("SBERT alone", sbert, None), ("CLIP alone", None, clip)]
    true, other, swapped = (scored(some) for some in (halves[1], mismatched(halves[1]), swapped_answers(halves[1])))
    rates = []
    for name, *least in choices:
        bounds = np.array([[-1.0 if bound is None else bound] for bound in least])
        kept = [
            100 * (scores >= bounds).all(axis=0).sum() / max(1, scores.shape[1]) for scores in (true, other, swapped)
        ]
        shares = (round(float(share), 1) for share in (kept[0], 100 - kept[1], 100 - kept[2]))
        rates.append(Rates(name, least[0], least[1], *shares))
    return Calibration(len(halves[0]), len(halves[1]), rates)


def mismatched(pairs: Sequence[Pair]) -> list[Pair]:
    """Each pair with the caption and the picture of another row."""
    order = random.Random(0).sample(pairs, len(pairs))
    return [
        pair._replace(source=other.source, picture_hash=other.picture_hash)
        for pair, other in zip(order, order[1:] + order[:1], strict=True)
        if pair.source != other.source and pair.picture_hash != other.picture_hash
    ]


def swapped_answers(pairs: Sequence[Pair]) -> list[Pair]:
    """Each pair with a different answer of its type."""
    answers, rng = defaultdict(list), random.Random(0)
    for pair in pairs:
        answers[pair.type].append(pair.answer)
    swapped = []
    for pair in pairs:
        drawn = (answer for answer in rng.choices(answers[pair.type], k=20) if _core(answer) != _core(pair.answer))
        if answer := next(drawn, None):
            swapped.append(pair._replace(answer=answer))
    return swapped


def _core(answer: str) -> str:
    return answer.casefold().strip(". ").rpartition(" ")[2]
