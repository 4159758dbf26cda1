"""Batched beam search with a key-value cache."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from camt.device import product
from camt.models.batch import Slots, Text, a_row_each
from camt.models.features import FeatureTable
from camt.models.layers import Memory, attention_mask, distance_penalty
from camt.models.losses import vocabulary_chunks
from camt.models.network import Network
from camt.progress import Progress, silent
from camt.schemas.recipe import Decoding
from camt.schemas.rows import END, PAD

# Source tokens × beam in one batch.
CPU_BATCH, GPU_BATCH = 40_000, 200_000
BATCH_SENTENCES = 2048  # at most, since each may bring a megabyte of features
GROUP = 32


class Source(NamedTuple):
    ids: tuple[int, ...]  # ends with END
    picture: str | None  # a key of the feature table


class Found(NamedTuple):
    ids: list[int]  # without END
    score: float


def search_ids(
    network: Network,
    sources: Sequence[Source],
    features: FeatureTable | None,
    decoding: Decoding,
    count: int = 1,
    progress: Progress = silent,
) -> list[list[Found]]:
    """The best `count` hypotheses for each source. A repeated source is searched once; an empty one never."""
    device = network.embedding.weight.device
    budget = (GPU_BATCH if device.type == "cuda" else CPU_BATCH) // decoding.beam
    distinct = [source for source in dict.fromkeys(sources) if len(source.ids) > 1]
    found: dict[Source, list[Found]] = {}
    for batch in _batches(distinct, budget):
        progress("translating", len(found), len(distinct))
        text = a_row_each([source.ids for source in batch], device)
        rows = [features.row_of[source.picture] for source in batch if features and source.picture]
        pictures = features.take(torch.tensor(rows, device=device)) if features and rows else None
        found.update(zip(batch, beam_search(network, text, pictures, decoding, count), strict=True))
    return [found.get(source, [Found([], 0.0)]) for source in sources]


def _batches(sources: Sequence[Source], budget: int) -> list[list[Source]]:
    """Of similar length, and all with a picture or all without."""
    batches: list[list[Source]] = []
    for source in sorted(sources, key=lambda source: (source.picture is None, -len(source.ids))):
        last = batches[-1] if batches else []
        alike = last and bool(last[0].picture) == bool(source.picture)
        if alike and len(last) < min(BATCH_SENTENCES, budget // len(last[0].ids)):
            last.append(source)
        else:
            batches.append([source])
    return batches


@torch.inference_mode()
def beam_search(
    network: Network, text: Text, features: Tensor | None, decoding: Decoding, count: int
) -> list[list[Found]]:
    """A sentence's search ends once `beam` hypotheses have ended and one of them leads, or at its limit."""
    beam, ids, device = decoding.beam, text.ids, text.ids.device
    decoder = _Stepper(network, text, features, decoding.guidance)
    sentences = torch.arange(len(ids), device=device)  # those still being searched
    limits = 2 * (ids != PAD).sum(dim=1) + 10
    ended = torch.zeros_like(limits)
    best = _Best(len(ids), count, int(limits.max()), device)
    scores = torch.zeros(len(ids), 1, device=device)  # [sentences, hypotheses]: one at first, then `beam`
    tokens = torch.full((len(ids), 1, 1), END, device=device)  # [sentences, hypotheses, length]
    while len(sentences):
        length, hypotheses = tokens.shape[2], tokens.shape[1]
        end_logs, logs, following = decoder.step(tokens[:, :, -1].flatten(), beam)
        end_scores = scores + end_logs.view_as(scores) if length > 1 else torch.full_like(scores, -torch.inf)
        top, places = (scores[:, :, None] + logs.unflatten(0, scores.shape)).flatten(1).topk(beam)

        # A hypothesis ends if that is among the sentence's `beam` best candidates, or if it must.
        at_limit = limits <= length
        least = torch.cat([top, end_scores], dim=1).topk(beam).values[:, -1:]
        ending = (end_scores >= least) | at_limit[:, None]
        best.offer(sentences, end_scores.masked_fill(~ending, -torch.inf) / length**decoding.length_penalty, tokens)
        ended += ending.sum(dim=1)

        # Under a confident model the other hypotheses are junk, and `beam` of them can end before the good one does.
        leading = top[:, 0] / length**decoding.length_penalty > best.score_of(sentences)
        going = (((ended < beam) | leading) & ~at_limit).nonzero()[:, 0]
        following = following.view(len(sentences), -1).gather(1, places)[going]
        scores, parents = top[going], places[going] // beam
        tokens = torch.cat([tokens[going[:, None], parents], following[:, :, None]], dim=2)
        decoder.keep(going, (going[:, None] * hypotheses + parents).flatten())
        sentences, limits, ended = sentences[going], limits[going], ended[going]
    return best.found()


class _Best:
    """Each sentence's best ended hypotheses so far."""

    def __init__(self, sentences: int, count: int, longest: int, device: torch.device) -> None:
        self._scores = torch.full((sentences, count), -torch.inf, device=device)
        self._tokens = torch.full((sentences, count, longest), PAD, device=device)

    def offer(self, sentences: Tensor, scores: Tensor, tokens: Tensor) -> None:
        length = tokens.shape[2]
        scores, places = torch.cat([self._scores[sentences], scores], dim=1).topk(self._scores.shape[1])
        tokens = torch.cat([self._tokens[sentences, :, :length], tokens], dim=1)
        self._scores[sentences], self._tokens[sentences, :, :length] = (
            scores,
            tokens.take_along_dim(places[..., None], 1),
        )

    def score_of(self, sentences: Tensor) -> Tensor:
        return self._scores[sentences, 0]

    def found(self) -> list[list[Found]]:
        return [
            [
                Found([token for token in ids[1:] if token != PAD], score)
                for ids, score in zip(*each, strict=True)
                if score > -torch.inf
            ]
            for each in zip(self._tokens.tolist(), self._scores.tolist(), strict=True)
        ]


class _Stepper:
    """The decoder, a token at a time."""

    def __init__(self, network: Network, text: Text, features: Tensor | None, guidance: float) -> None:
        encoded, self._bias = network.encode(text), None
        if features is not None and network.word_bias:
            self._bias = guidance * network.word_bias(features)
        if features is not None and network.settings.attends:
            patches = network.projection(torch.cat([features[:1], features]))  # slot 0 is the padding's
            encoded = network.fusion(encoded, Slots(text, len(patches), text.ids.shape[1]), patches)
        self._network, self._mask = network, attention_mask(text.segments[:, :1], text.segments)
        table = network.embedding.weight
        self._output = pad(table, (0, 0, 0, -len(table) % GROUP))
        self._source = network.decoder.remember(encoded)
        self._past = [Memory(memory.keys[:, :, :0], memory.values[:, :, :0]) for memory in self._source]

    def step(self, tokens: Tensor, beam: int) -> list[Tensor]:
        """For each hypothesis, the log-probabilities of END and of the `beam` likeliest other tokens, and their ids."""
        position, settings = self._past[0].keys.shape[2], self._network.settings
        mask = distance_penalty(1, position + 1, settings.heads, tokens.device) if settings.distance_penalty else None
        states = self._network.embed(tokens[:, None], tokens.new_full((1, 1), position))
        states = self._network.decoder(states, mask, self._source, self._mask, self._past)
        table, parts = self._network.embedding.weight, []
        for chunk in vocabulary_chunks(len(states), table):
            logits = product(states[chunk, 0], self._output)
            if self._bias is not None:
                sentences = torch.arange(len(states), device=states.device)[chunk] // (len(states) // len(self._bias))
                logits[:, : len(table)] += self._bias[sentences]
            logits[:, len(table) :] = -torch.inf
            logs = logits.log_softmax(dim=-1)
            end_logs = logs[:, END].clone()
            logs[:, : END + 1] = -torch.inf  # PAD too
            parts.append((end_logs, *_largest(logs, beam)))
        return [torch.cat(part) for part in zip(*parts, strict=True)]

    def keep(self, sentences: Tensor, hypotheses: Tensor) -> None:
        for memory in self._past:
            memory.select(hypotheses)
        if len(sentences) < len(self._mask):
            self._mask = self._mask[sentences]
            self._bias = None if self._bias is None else self._bias[sentences]
            for memory in self._source:
                memory.select(sentences)


def _largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row, but faster: the largest values lie in the groups that have the largest maxima."""
    groups = values.shape[1] // GROUP
    best = values.view(-1, GROUP, groups).amax(dim=1).topk(min(count, groups)).indices
    candidates = (best[:, :, None] + groups * torch.arange(GROUP, device=values.device)).flatten(1)
    largest, places = values.gather(1, candidates).topk(count)
    return largest, candidates.gather(1, places)
