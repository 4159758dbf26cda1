"""What a network does with pictures, apart from its translations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from camt.models.batch import Slots, Text, a_row_each
from camt.models.features import FeatureTable
from camt.models.layers import Decoder
from camt.models.network import Network
from camt.progress import Progress, in_batches
from camt.schemas.results import Retrieval
from camt.schemas.rows import END, PAD

BATCH = 64
MOST_CANDIDATES = 1000  # as in Flickr30K's retrieval task


class Shown(NamedTuple):
    text: Sequence[int]
    picture: str | None
    reply: Sequence[int] = ()  # a translation, or an answer


class Inspector:
    def __init__(self, network: Network, features: FeatureTable | None, progress: Progress) -> None:
        self._network, self._features, self._progress = network, features, progress
        self._device = network.embedding.weight.device

    @torch.inference_mode()
    def mean_gate(self, rows: Sequence[Shown]) -> float:
        """0 is the text alone, and 1 the picture alone."""
        gates = [
            self._network.fusion.attend(self._network.encode(text), *self._patches(text, some))[2][
                text.ids != PAD
            ].mean(1)
            for some, text in self._batches(rows, "reading the gate")
        ]
        return float(torch.cat(gates).mean())

    @torch.inference_mode()
    def attention(self, row: Shown) -> list[list[float]]:
        """For each token, the weight on the global vector and on each patch."""
        text = a_row_each([row.text], self._device)
        return self._network.fusion.attend(self._network.encode(text), *self._patches(text, [row]))[0][1].tolist()

    @torch.inference_mode()
    def retrieval(self, rows: Sequence[Shown]) -> Retrieval:
        """Each picture ranks the sources, in the space of the contrastive loss."""
        rows = rows[:MOST_CANDIDATES]
        pictures, texts = [], []
        for some, text in self._batches(rows, "retrieving"):
            pictures.append(self._patches(text, some)[1][1:].mean(dim=1))
            texts.append((self._network.encode(text) * (text.ids != PAD)[..., None]).sum(dim=1))
        places = {tuple(row.text): place for place, row in enumerate(rows)}
        scores = normalize(torch.cat(pictures)) @ normalize(torch.cat(texts)[list(places.values())]).T
        own = {(row.picture, tuple(row.text)) for row in rows}
        right = torch.tensor([[(row.picture, text) in own for text in places] for row in rows], device=self._device)
        ahead = (scores > scores.masked_fill(~right, -torch.inf).amax(dim=1, keepdim=True)).sum(dim=1)
        at_1, at_10 = (100 * float((ahead < most).float().mean()) for most in (1, 10))
        return Retrieval(candidates=len(places), at_1=at_1, at_10=at_10)

    @torch.inference_mode()
    def answer_accuracy(self, rows: Sequence[Shown]) -> float:
        """Greedy decoding gives the answer just if each of its tokens is the likeliest after the ones before."""
        network, right = self._network, 0
        for some, text in self._batches(rows, "answering"):
            encoded = network.encode(text, getattr(network, "question_encoder", None))
            fused = network.question_fusion(encoded, *self._patches(text, some))
            logs, labels = self._replying(some, fused, text, network.answer_decoder)
            right += int(((logs.argmax(dim=-1) == labels) | (labels == PAD)).all(dim=1).sum())
        return 100 * right / len(rows)

    @torch.inference_mode()
    def log_perplexities(self, rows: Sequence[Shown]) -> list[float]:
        """Of each reply as a translation. Either all rows have a picture, or none."""
        found: list[float] = []
        for some, text in self._batches(rows, "scoring translations"):
            network, bias = self._network, None
            encoded = network.encode(text)
            if some[0].picture and network.word_bias:
                bias = network.word_bias(self._pictures(some))[:, None]
            if some[0].picture and network.settings.attends:
                encoded = network.fusion(encoded, *self._patches(text, some))
            logs, labels = self._replying(some, encoded, text, network.decoder)
            logs = logs if bias is None else (logs + bias).log_softmax(dim=-1)
            real = labels != PAD
            found += (-(logs.gather(2, labels[..., None])[..., 0] * real).sum(dim=1) / real.sum(dim=1)).tolist()
        return found

    def _batches(self, rows: Sequence[Shown], activity: str) -> Iterator[tuple[Sequence[Shown], Text]]:
        for some in in_batches(rows, BATCH, activity, self._progress):
            yield some, a_row_each([row.text for row in some], self._device)

    def _pictures(self, rows: Sequence[Shown]) -> Tensor:
        assert self._features
        places = [self._features.row_of[str(row.picture)] for row in rows]
        return self._features.take(torch.tensor(places, device=self._device))

    def _patches(self, text: Text, rows: Sequence[Shown]) -> tuple[Slots, Tensor]:
        patches = self._network.projection(self._pictures([rows[0], *rows]))  # slot 0 is the padding's
        return Slots(text, len(patches), text.ids.shape[1]), patches

    def _replying(self, rows: Sequence[Shown], encoded: Tensor, text: Text, decoder: Decoder) -> tuple[Tensor, Tensor]:
        previous = a_row_each([[END, *row.reply[:-1]] for row in rows], self._device)
        states = self._network.decode(previous, encoded, text, decoder)
        labels = a_row_each([row.reply for row in rows], self._device).ids
        return (states @ self._network.embedding.weight.T).log_softmax(dim=-1), labels
