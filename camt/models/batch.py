"""Packed batches: several sentences to a row, in one shape for every step."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from camt.schemas.rows import PAD


class Text(NamedTuple):
    ids: Tensor  # [rows, width]
    positions: Tensor  # restart with each sentence
    segments: Tensor  # the sentence's number in the batch, from 1; 0 for padding

    def rows(self, start: int, stop: int | None = None) -> "Text":
        return Text(self.ids[start:stop], self.positions[start:stop], self.segments[start:stop])


def stack(texts: list[Text]) -> Text:
    return Text(*(torch.cat(field) for field in zip(*texts, strict=True)))


def a_row_each(sentences: Sequence[Sequence[int]], device: torch.device) -> Text:
    ids = pad_sequence([torch.tensor(sentence) for sentence in sentences], True, PAD).to(device)
    numbers = torch.arange(1, len(ids) + 1, device=device)[:, None]
    return Text(ids, torch.arange(ids.shape[1], device=device).expand_as(ids), numbers * (ids != PAD))


class Batch(NamedTuple):
    """The first rows hold the sentences that have a picture, and the rest those that have none.

    A sentence lies in the same row of each text. One with a picture has a slot, which is its segment number;
    slot 0 takes the padding.
    """

    source: Text  # [rows, source width]
    target: Text  # [rows, target width], shifted right
    target_labels: Tensor
    deleted: Text  # [picture rows, source width]: the source, less some tokens
    question: Text  # [picture rows, source width]
    answer: Text  # [picture rows, answer width], shifted right
    answer_labels: Tensor
    picture_keys: Tensor  # [slots]: a row of the feature table, or -1 for an empty slot
    source_keys: Tensor  # [slots]: equal for equal texts, -1 for none
    question_keys: Tensor
    tokens: Tensor  # of the translation target, in all processes together
    longest: int  # tokens in any source or question that has a picture

    @property
    def picture_rows(self) -> int:
        return len(self.deleted.ids)

    def slots(self, text: Text) -> "Slots":
        return Slots(text, len(self.picture_keys), self.longest)


class Slots:
    """Moves states between packed rows and one row a sentence, so that a word sees only its own picture."""

    def __init__(self, text: Text, slots: int, longest: int) -> None:
        self._places = torch.where(text.segments > 0, text.segments * longest + text.positions, 0)
        self._shape = slots, longest

    def spread(self, states: Tensor) -> Tensor:
        """[rows, width, d] to [slots, longest, d], with zeros where there is no token."""
        spread = states.new_zeros(self._shape[0] * self._shape[1], states.shape[-1])
        return spread.index_add(0, self._places.flatten(), states.flatten(0, 1)).unflatten(0, self._shape)

    def pack(self, spread: Tensor) -> Tensor:
        return spread.flatten(0, 1).index_select(0, self._places.flatten()).unflatten(0, self._places.shape)
