"""CAMT's objective (its equation 17): NMT + MMT + α CTR + λ VQA + γ AUG, and R-Drop."""

from typing import NamedTuple

import torch
from torch import Tensor

from camt.models.batch import Batch, Text, stack
from camt.models.losses import Bias, cross_entropy, jensen_shannon
from camt.models.network import Network
from camt.models.question_losses import Gather, answering_loss, contrastive_loss
from camt.schemas.recipe import Objective

LOSSES = ("nmt", "mmt", "ctr", "vqa", "aug", "rdrop")
PLAIN = ("plain", "again")  # the passes with no picture. The second is R-Drop's


class _Pass(NamedTuple):
    """What the translation decoder reads, and the first of the batch's rows that it covers."""

    states: Tensor
    text: Text
    first: int = 0


def total_loss(losses: dict[str, Tensor], weights: Objective) -> Tensor:
    return torch.stack([getattr(weights, name) * loss for name, loss in losses.items()]).sum()


def compute_losses(
    network: Network, batch: Batch, features: Tensor | None, objective: Objective, gather: Gather = lambda own: own
) -> dict[str, Tensor]:
    """The losses that are switched on, unweighted. `features` has a row for each slot, if the batch has pictures.

    All but CTR are summed over tokens and divided by the batch's count of translation target tokens.
    """
    encoded, losses = _encode(network, batch, objective), {}
    patches = network.projection(features) if features is not None and objective.projects(network.settings) else None
    if network.settings.attends:
        passes = _attending_passes(network, batch, objective, encoded, patches)
    else:  # the picture acts on the logits, so the plain pass serves it too
        texts = {"plain": batch.source, "again": batch.source, "deleted": batch.deleted}
        passes = {name: _Pass(encoded[name], text) for name, text in texts.items() if name in encoded}
    if patches is not None and objective.vqa:
        losses["vqa"] = answering_loss(network, batch, encoded["question"], patches, objective.label_smoothing)
    if patches is not None and objective.ctr:
        source, question = encoded["plain"], encoded["question"]
        losses["ctr"] = contrastive_loss(batch, source, question, patches, objective.temperature, gather)

    decoded = _decode(network, batch.target, passes)
    sums = _text_sums(network, batch, objective, decoded)
    if features is not None:
        for name, loss in _picture_sums(network, batch, objective, decoded, features).items():
            sums[name] = sums.get(name, 0) + loss
    return losses | {name: loss / batch.tokens for name, loss in sums.items()}


def _first_plain(batch: Batch, objective: Objective) -> int:
    """A sentence with no picture has only the plain pass. Where NMT is off, no other is trained on it."""
    return 0 if objective.nmt else batch.picture_rows


def _attending_passes(
    network: Network, batch: Batch, objective: Objective, encoded: dict[str, Tensor], patches: Tensor | None
) -> dict[str, _Pass]:
    first = _first_plain(batch, objective)
    passes = {name: _Pass(encoded[name][first:], batch.source.rows(first), first) for name in PLAIN if name in encoded}
    if patches is not None and (objective.mmt or objective.aug):
        source, states = batch.source.rows(0, batch.picture_rows), encoded["plain"][: batch.picture_rows]
        passes["fused"] = _Pass(network.fusion(states, batch.slots(source), patches), source)
    if patches is not None and objective.aug:
        fusion = network.aug_fusion if network.settings.separate_aug_attention else network.fusion
        passes["deleted"] = _Pass(fusion(encoded["deleted"], batch.slots(batch.deleted), patches), batch.deleted)
    return passes


def _text_sums(network: Network, batch: Batch, objective: Objective, decoded: dict[str, Tensor]) -> dict[str, Tensor]:
    """Where NMT is off, the plain pass is its rows' share of MMT."""
    table, labels = network.embedding.weight, batch.target_labels[_first_plain(batch, objective) :]
    plain = [decoded[name][len(decoded[name]) - len(labels) :] for name in PLAIN if name in decoded]
    entropies = [cross_entropy(states, table, labels, objective.label_smoothing) for states in plain]
    sums = {"nmt" if objective.nmt else "mmt": torch.stack(entropies).mean()}
    if objective.rdrop:
        sums["rdrop"] = jensen_shannon(plain[0], plain[1], table, labels)
    return sums


def _picture_sums(
    network: Network, batch: Batch, objective: Objective, decoded: dict[str, Tensor], features: Tensor
) -> dict[str, Tensor]:
    pictured, table, sums = batch.picture_rows, network.embedding.weight, {}
    seeing, labels = decoded.get("fused", decoded["plain"][:pictured]), batch.target_labels[:pictured]
    if objective.mmt:
        bias = Bias(network.word_bias(features), batch.target.segments[:pictured]) if network.word_bias else None
        # Evidence for words alone is learnt on top of the text, which then stays as good as a text-only model.
        on_top = objective.nmt and not network.settings.attends
        states, output = (seeing.detach(), table.detach()) if on_top else (seeing, table)
        sums["mmt"] = cross_entropy(states, output, labels, objective.label_smoothing, bias)
    if objective.aug:
        sums["aug"] = jensen_shannon(seeing, decoded["deleted"], table, labels)
    return sums


def _encode(network: Network, batch: Batch, objective: Objective) -> dict[str, Tensor]:
    """The texts that share the encoder go through it as one batch."""
    texts, apart = {"plain": batch.source}, {}
    if objective.rdrop:
        texts["again"] = batch.source
    if batch.picture_rows and objective.aug:
        texts["deleted"] = batch.deleted
    if batch.picture_rows and objective.asks:
        if network.settings.separate_question_encoder:
            apart["question"] = network.encode(batch.question, network.question_encoder)
        else:
            texts["question"] = batch.question
    states = network.encode(stack(list(texts.values())))
    return dict(zip(texts, states.split([len(text.ids) for text in texts.values()]), strict=True)) | apart


def _decode(network: Network, target: Text, passes: dict[str, _Pass]) -> dict[str, Tensor]:
    """The passes share the decoder, and go through it as one batch."""
    encoded, sources, firsts = zip(*passes.values(), strict=True)
    targets = [target.rows(first, first + len(states)) for states, first in zip(encoded, firsts, strict=True)]
    decoded = network.decode(stack(targets), torch.cat(encoded), stack(list(sources)))
    return dict(zip(passes, decoded.split([len(states) for states in encoded]), strict=True))
