"""Runs of rows whose pictures belong to other captions, as when a list of pictures has slipped by a line."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

REFERENCE_CAPTIONS = 256
FEWEST_CAPTIONS = 8
# A picture's own caption is beaten by about 1% of other captions, and a stranger's by half.
DOUBTFUL_RANK = 0.3
EVIDENCE = 3.0  # what a run's ranks must add up to above that: about fifteen wrong pictures, and never one odd one


def ranks_of(
    pictures: NDArray[np.float32], captions: NDArray[np.float32], references: NDArray[np.float32]
) -> list[float]:
    """For each row, the share of the reference captions that fit its picture better than its own does."""
    own = (pictures * captions).sum(axis=1, keepdims=True)
    return (pictures @ references.T > own + 1e-5).mean(axis=1).tolist()


def wrong_runs(ranks: Sequence[float]) -> list[range]:
    """The runs that together have the most evidence, found by Viterbi's algorithm over the states right and wrong."""
    right, wrong = 0.0, -np.inf  # the best totals so far that end in each state
    switches = []
    for rank in ranks:
        leaves, enters = wrong > right, right - EVIDENCE >= wrong
        right, wrong = max(right, wrong), max(wrong, right - EVIDENCE) + rank - DOUBTFUL_RANK
        switches.append((leaves, enters))
    runs, end = [], len(ranks) if wrong > right else None
    for place, (leaves, enters) in reversed(list(enumerate(switches))):
        if end is None and leaves:
            end = place
        elif end is not None and enters:
            runs.append(range(place, end))
            end = None
    return runs[::-1]
