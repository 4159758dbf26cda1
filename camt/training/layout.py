"""An epoch as arrays, laid out on the host and sent to the device in one piece."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from camt.models.batch import Batch, Text
from camt.schemas.rows import END

Ints = NDArray[np.int64]


class Places(NamedTuple):
    """Where each sentence goes, in order of step and row."""

    sentence: Ints
    step: Ints
    row: Ints
    segment: Ints


class Column(NamedTuple):
    """One text of every example, end to end."""

    ids: Ints
    lengths: Ints

    @classmethod
    def of(cls, texts: Sequence[list[int]]) -> "Column":
        return cls(np.fromiter(chain.from_iterable(texts), np.int64), np.fromiter(map(len, texts), np.int64))

    def lay_out(self, places: Places, shape: tuple[int, int, int], kept: NDArray[np.bool] | None = None) -> Ints:
        """[ids, positions, segments, previous ids], each [steps, rows, width]. Only `kept` tokens are laid."""
        sentence, step, row, segment = (field[places.row < shape[1]] for field in places)
        lengths = self.lengths[sentence]
        owner = np.repeat(np.arange(len(sentence)), lengths)
        token = np.arange(len(owner)) + (self.lengths.cumsum()[sentence] - lengths.cumsum())[owner]
        if kept is not None:
            owner, token = owner[kept[token]], token[kept[token]]
        ids, step, row = self.ids[token], step[owner], row[owner]
        laid = np.zeros((4, *shape), np.int64)
        # Each sentence ends with END, so rolling puts an END before each.
        laid[:, step, row, count_within(step * shape[1] + row)] = (
            ids,
            count_within(owner),
            segment[owner],
            np.roll(ids, 1),
        )
        return laid

    def survivors(self, deletion: float, rng: np.random.Generator) -> NDArray[np.bool]:
        return (rng.random(len(self.ids)) >= deletion) | (self.ids == END)


def count_within(groups: Ints) -> Ints:
    """0, 1, 2, ... starting again wherever the value changes."""
    numbers = np.arange(len(groups))
    return numbers - np.maximum.accumulate(numbers * (groups != np.roll(groups, 1)))


class PackedEpoch(NamedTuple):
    source: Ints
    target: Ints
    deleted: Ints
    question: Ints
    answer: Ints
    keys: Ints  # [picture, source, question], each [steps, slots]
    tokens: Ints  # [1, steps]
    longest: int

    def batches(self, device: torch.device) -> list[Batch]:
        on_device = (torch.from_numpy(array).to(device).unbind(1) for array in self[:-1])
        return [
            Batch(
                source=Text(*source[:3]),
                target=Text(target[3], target[1], target[2]),
                target_labels=target[0],
                deleted=Text(*deleted[:3]),
                question=Text(*question[:3]),
                answer=Text(answer[3], answer[1], answer[2]),
                answer_labels=answer[0],
                picture_keys=keys[0],
                source_keys=keys[1],
                question_keys=keys[2],
                tokens=tokens[0],
                longest=self.longest,
            )
            for source, target, deleted, question, answer, keys, tokens in zip(*on_device, strict=True)
        ]
