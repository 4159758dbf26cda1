"""Subwords fall apart at random, after BPE-dropout (Provilkov et al. 2020)."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from camt.training.layout import Column, Ints

Halves = Sequence[Sequence[tuple[int, int]]]  # for each id, the pairs of ids that spell it


class SubwordDropout:
    def __init__(self, halves: Halves, rate: float) -> None:
        self._counts, self._rate = np.fromiter(map(len, halves), np.int64), rate
        self._starts = self._counts.cumsum() - self._counts
        self._pairs = np.array(list(chain.from_iterable(halves)), np.int64).reshape(-1, 2)

    def split(self, column: Column, most: Ints | int, rng: np.random.Generator) -> Column:
        """Each half may split again. No text grows beyond its `most` tokens."""
        ids, lengths = column
        fresh = np.ones(len(ids), np.bool)
        while fresh.any():
            owners = np.repeat(np.arange(len(lengths)), lengths)
            chosen = fresh & (self._counts[ids] > 0) & (rng.random(len(ids)) < self._rate)
            grown = lengths + np.bincount(owners[chosen], minlength=len(lengths))
            chosen &= (grown <= most)[owners]
            pairs = self._pairs[self._starts[ids[chosen]] + rng.integers(self._counts[ids[chosen]])]
            ids, fresh = np.repeat(ids, 1 + chosen), np.repeat(chosen, 1 + chosen)
            ids[fresh], lengths = pairs.ravel(), np.where(grown <= most, grown, lengths)
        return Column(ids, lengths)
