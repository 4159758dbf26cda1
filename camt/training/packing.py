"""Packing sentences into rows, and rows into steps of one shape."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from camt.schemas.rows import Example
from camt.training.layout import Column, Ints, PackedEpoch, Places, count_within
from camt.training.subword_dropout import SubwordDropout
from camt.training.team import Team

TEXTS = ("source", "target", "question", "answer")
ROW_TOKENS = 64  # unless a sentence is longer
LOOKAHEAD = 48  # waiting sentences that are tried for a row's last gap


class Shape(NamedTuple):
    widths: tuple[int, ...]  # of a row, for each of TEXTS
    row_sentences: int  # at most
    picture_rows: int
    text_rows: int
    pictured: int  # sentences with a picture in a step, on average
    longest: int
    steps: int  # in a usual epoch: another order may pack a little more or less tightly


class Packer:
    def __init__(
        self, examples: Sequence[Example], picture_rows: Mapping[str, int], batch_tokens: int, team: Team
    ) -> None:
        """`picture_rows` gives each picture's row in the feature table."""
        texts = [[getattr(example, name) for example in examples] for name in TEXTS]
        self._columns, self._team = [Column.of(text) for text in texts], team
        pictures = [picture_rows[example.picture_hash] if example.picture_hash else -1 for example in examples]
        self._keys = np.array([pictures, _keys(texts[0]), _keys(texts[2])])
        self._groups = np.flatnonzero(self._keys[0] >= 0), np.flatnonzero(self._keys[0] < 0)
        self.shape = self._choose_shape(batch_tokens)

    def epoch(self, rng: np.random.Generator, deletion: float, dropout: SubwordDropout | None = None) -> PackedEpoch:
        """Every sentence once. The steps are the same for a team of any size, and this is one process's share."""
        shape, (rank, size) = self.shape, self._team
        source, target, question, answer = self._columns
        source_width, target_width, _, answer_width = shape.widths
        if dropout:
            source = dropout.split(source, np.where(self._keys[0] >= 0, shape.longest, source_width), rng)
            target = dropout.split(target, target_width, rng)
        lengths = _lengths_of([source, target, question, answer])
        packed = [_pack(lengths, rng.permutation(group), shape.widths, shape.row_sentences) for group in self._groups]
        capacities = shape.picture_rows, shape.text_rows
        steps = max(shape.steps, *(math.ceil(len(r) / c) for r, c in zip(packed, capacities, strict=True) if c))
        steps = min(steps, max(map(len, packed)))  # no step is empty
        picture_rows, text_rows = (math.ceil(capacity / size) for capacity in capacities)
        # Dealing the rows out like cards, fullest first, keeps each step's sentences within its slots.
        order, dealt = rng.permutation(steps), []
        for rows, first_row in zip(packed, (0, picture_rows), strict=True):
            rows.sort(key=len, reverse=True)
            turn, seat = np.divmod(np.repeat(np.arange(len(rows)), np.fromiter(map(len, rows), np.int64)), steps)
            dealt.append([np.fromiter(chain(*rows), np.int64), order[seat], first_row + turn // size, turn % size])
        sentence, step, row, process = np.concatenate(dealt, axis=1)
        tokens = np.bincount(step, target.lengths[sentence]).astype(np.int64)
        mine = np.lexsort((row, step))
        mine = mine[process[mine] == rank]
        places = Places(sentence[mine], step[mine], row[mine], count_within(step[mine]) + 1)

        keys = np.full((3, steps, 1 + math.ceil(shape.pictured / size) + shape.row_sentences), -1)
        pictured = places.row < picture_rows
        keys[:, places.step[pictured], places.segment[pictured]] = self._keys[:, places.sentence[pictured]]
        return PackedEpoch(
            source=source.lay_out(places, (steps, picture_rows + text_rows, source_width)),
            target=target.lay_out(places, (steps, picture_rows + text_rows, target_width)),
            deleted=source.lay_out(places, (steps, picture_rows, source_width), source.survivors(deletion, rng)),
            question=question.lay_out(places, (steps, picture_rows, source_width)),
            answer=answer.lay_out(places, (steps, picture_rows, answer_width)),
            keys=keys,
            tokens=tokens[None],
            longest=shape.longest,
        )

    def _choose_shape(self, batch_tokens: int) -> Shape:
        lengths = _lengths_of(self._columns)
        longest, mean = lengths.max(axis=0), lengths.mean(axis=0)
        # Sources and targets get room in proportion to their lengths, so that both sides fill together.
        per_row = max(ROW_TOKENS / mean[:2].max(), max(longest[0], longest[2]) / mean[0], longest[1] / mean[1])
        asked = lengths[lengths[:, 3] > 0, 3]
        answers = max(longest[3], 1.5 * per_row * asked.mean()) if len(asked) else 1
        source, target, answer = (8 * math.ceil(round(n, 6) / 8) for n in (*(per_row * mean[:2]), answers))
        widths, row_sentences = (source, target, source, answer), math.ceil(per_row) + 3
        rng = np.random.default_rng(0)
        rows = [len(_pack(lengths, rng.permutation(group), widths, row_sentences)) for group in self._groups]
        steps = min(max(rows), math.ceil(sum(rows) * target / batch_tokens))
        picture_rows, text_rows = (math.ceil(count / steps) for count in rows)
        pictured = self._groups[0]
        a_step = math.ceil(len(pictured) / steps)
        longest_pictured = int(lengths[pictured][:, (0, 2)].max(initial=1))
        return Shape(widths, row_sentences, picture_rows, text_rows, a_step, longest_pictured, steps)


def _pack(lengths: Ints, order: Ints, widths: Sequence[int], row_sentences: int) -> list[list[int]]:
    """First fit, a row at a time."""
    queue = list(zip(order.tolist(), *lengths[order].T.tolist(), strict=True))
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


def _lengths_of(columns: Sequence[Column]) -> Ints:
    """[sentences, TEXTS]"""
    return np.stack([column.lengths for column in columns], axis=1)


def _keys(texts: Sequence[list[int]]) -> list[int]:
    numbers: dict[tuple[int, ...], int] = {(): -1}
    return [numbers.setdefault(tuple(ids), len(numbers)) for ids in texts]
