"""Packing sentences into rows, and rows into steps of one shape."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from camt.models.batch import Batch, Text
from camt.schemas.rows import END, Example

Ints = NDArray[np.int64]
TEXTS = ("source", "target", "question", "answer")
ROW_TOKENS = 64  # unless a sentence is longer
LOOKAHEAD = 48  # waiting sentences that are tried for a row's last gap


class Shape(NamedTuple):
    widths: tuple[int, ...]  # of a row, for each of TEXTS
    row_sentences: int  # at most
    picture_rows: int
    text_rows: int
    slots: int
    longest: int
    steps: int  # in an epoch, at least: another order may pack a little less tightly


class Packer:
    def __init__(self, examples: Sequence[Example], picture_rows: Mapping[str, int], batch_tokens: int) -> None:
        """`picture_rows` gives each picture's row in the feature table."""
        texts = [[getattr(example, name) for example in examples] for name in TEXTS]
        self._lengths = np.array([[len(ids) for ids in text] for text in texts]).T  # [sentences, TEXTS]
        self._starts = self._lengths.cumsum(axis=0) - self._lengths
        self._ids = [np.fromiter(chain.from_iterable(text), np.int64) for text in texts]
        pictures = [picture_rows[example.picture_hash] if example.picture_hash else -1 for example in examples]
        self._keys = np.array([pictures, _keys(texts[0]), _keys(texts[2])])
        self._groups = np.flatnonzero(self._keys[0] >= 0), np.flatnonzero(self._keys[0] < 0)
        self.shape = self._choose_shape(batch_tokens)

    def epoch(self, rng: np.random.Generator, deletion: float, device: torch.device) -> list[Batch]:
        """Every sentence once. The batches are views of tensors that go to the device in one piece."""
        shape = self.shape
        packed = [self._pack(rng.permutation(group), shape.widths, shape.row_sentences) for group in self._groups]
        capacities = shape.picture_rows, shape.text_rows
        steps = max(shape.steps, *(math.ceil(len(r) / c) for r, c in zip(packed, capacities, strict=True) if c))
        steps = min(steps, max(map(len, packed)))  # no step is empty
        # Dealing the rows out like cards, fullest first, keeps each step's sentences within its slots.
        placed = [
            (sentence, number % steps, first_row + number // steps)
            for rows, first_row in zip(packed, (0, shape.picture_rows), strict=True)
            for number, row in enumerate(sorted(rows, key=len, reverse=True))
            for sentence in row
        ]
        sentence, step, row = np.array(sorted(placed, key=lambda place: place[1:])).T
        segment = np.arange(len(step)) - np.searchsorted(step, step) + 1
        all_rows = sum(capacities)

        def lay_out(text: int, rows: int) -> Ints:
            """[ids, positions, segments, previous ids], each [steps, rows, width]."""
            lengths = self._lengths[sentence, text] * (row < rows)
            before = lengths.cumsum() - lengths
            row_number = step * all_rows + row
            owner = np.repeat(np.arange(len(sentence)), lengths)
            position = np.arange(len(owner)) - before[owner]
            column = (before - before[np.searchsorted(row_number, row_number)])[owner] + position
            ids = self._ids[text][self._starts[sentence, text][owner] + position]
            laid = np.zeros((4, steps, rows, shape.widths[text]), np.int64)
            # Each sentence ends with END, so rolling puts an END before each.
            laid[:, step[owner], row[owner], column] = ids, position, segment[owner], np.roll(ids, 1)
            return laid

        source, target = lay_out(0, all_rows), lay_out(1, all_rows)
        question, answer = lay_out(2, shape.picture_rows), lay_out(3, shape.picture_rows)
        deleted = _delete_tokens(source[:3, :, : shape.picture_rows], deletion, rng)
        keys = np.full((3, steps, shape.slots), -1)
        pictured = row < shape.picture_rows
        keys[:, step[pictured], segment[pictured]] = self._keys[:, sentence[pictured]]
        tensors = [torch.from_numpy(array).to(device) for array in (source, target, deleted, question, answer, keys)]
        return [_batch([tensor[:, int(n)] for tensor in tensors], shape.longest) for n in rng.permutation(steps)]

    def _choose_shape(self, batch_tokens: int) -> Shape:
        longest, mean = self._lengths.max(axis=0), self._lengths.mean(axis=0)
        # Sources and targets get room in proportion to their lengths, so that both sides fill together.
        per_row = max(ROW_TOKENS / mean[:2].max(), max(longest[0], longest[2]) / mean[0], longest[1] / mean[1])
        asked = self._lengths[self._lengths[:, 3] > 0, 3]
        answers = max(longest[3], 1.5 * per_row * asked.mean()) if len(asked) else 1
        source, target, answer = (8 * math.ceil(round(n, 6) / 8) for n in (*(per_row * mean[:2]), answers))
        widths, row_sentences = (source, target, source, answer), math.ceil(per_row) + 3
        rng = np.random.default_rng(0)
        rows = [len(self._pack(rng.permutation(group), widths, row_sentences)) for group in self._groups]
        steps = min(max(rows), math.ceil(sum(rows) * target / batch_tokens))
        picture_rows, text_rows = (math.ceil(count / steps) for count in rows)
        pictured = self._groups[0]
        slots = 1 + math.ceil(len(pictured) / steps) + row_sentences
        longest_pictured = int(self._lengths[pictured][:, (0, 2)].max(initial=1))
        return Shape(widths, row_sentences, picture_rows, text_rows, slots, longest_pictured, steps)

    def _pack(self, order: Ints, widths: Sequence[int], row_sentences: int) -> list[list[int]]:
        """First fit, a row at a time."""
        queue = list(zip(order.tolist(), *self._lengths[order].T.tolist(), strict=True))
        waiting: list[tuple[int, ...]] = []
        rows = []
        while queue or waiting:
            while queue and len(waiting) < LOOKAHEAD + row_sentences:
                waiting.append(queue.pop())
            source, target, question, answer = widths
            row: list[int] = []
            passed = []
            for entry in waiting:
                number, s, t, q, a = entry
                if s <= source and t <= target and q <= question and a <= answer and len(row) < row_sentences:
                    row.append(number)
                    source, target, question, answer = source - s, target - t, question - q, answer - a
                else:
                    passed.append(entry)
            rows.append(row)
            waiting = passed
        return rows


def _keys(texts: Sequence[list[int]]) -> list[int]:
    numbers: dict[tuple[int, ...], int] = {(): -1}
    return [numbers.setdefault(tuple(ids), len(numbers)) for ids in texts]


def _delete_tokens(source: Ints, rate: float, rng: np.random.Generator) -> Ints:
    """A deleted token becomes padding and the later ones move up, which is the same as taking it out."""
    ids, positions, segments = source
    gone = (rng.random(ids.shape) < rate) & (ids > END)
    before = gone.cumsum(axis=-1) - gone
    before_sentence = np.maximum.accumulate(np.where(positions == 0, before, 0), axis=-1)
    return np.stack([ids, positions - before + before_sentence, segments]) * ~gone


def _batch(tensors: list[Tensor], longest: int) -> Batch:
    source, target, deleted, question, answer, keys = tensors
    return Batch(
        source=Text(*source[:3]),
        target=Text(target[3], target[1], target[2]),
        target_labels=target[0],
        deleted=Text(*deleted),
        question=Text(*question[:3]),
        answer=Text(answer[3], answer[1], answer[2]),
        answer_labels=answer[0],
        picture_keys=keys[0],
        source_keys=keys[1],
        question_keys=keys[2],
        longest=longest,
    )
