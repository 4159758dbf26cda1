"""CAMT's objective (its equation 17): NMT + MMT + α CTR + λ VQA + γ AUG, and R-Drop."""

from collections.abc import Callable

import torch
from torch import Tensor

from camt.models.batch import Batch, Slots, Text, stack
from camt.models.losses import Bias, cross_entropy, info_nce, jensen_shannon
from camt.models.network import Network
from camt.schemas.recipe import Objective

LOSSES = ("nmt", "mmt", "ctr", "vqa", "aug", "rdrop")


def total_loss(losses: dict[str, Tensor], weights: Objective) -> Tensor:
    return torch.stack([getattr(weights, name) * loss for name, loss in losses.items()]).sum()


def compute_losses(
    network: Network,
    batch: Batch,
    features: Tensor | None,
    objective: Objective,
    gather: Callable[[Tensor], Tensor] = lambda own: own,
) -> dict[str, Tensor]:
    """The losses that are switched on, unweighted. `features` has a row for each slot, if the batch has pictures.

    All but CTR are summed over tokens and divided by the batch's count of translation target tokens.
    `gather` adds other processes' slots to this one's, since they are negatives too.
    """
    pictured, attends = batch.picture_rows, network.settings.attends
    table, smoothing, labels = network.embedding.weight, objective.label_smoothing, batch.target_labels
    tokens = batch.tokens
    encoded = _encode(network, batch, objective)
    losses = {}

    # What the translation decoder reads in each pass, and the first of the rows that it covers.
    first_plain = 0 if objective.nmt else pictured
    first = first_plain if attends else 0
    plain_passes = ("plain", "again") if objective.rdrop else ("plain",)
    passes = {name: (encoded[name][first:], batch.source.rows(first), first) for name in plain_passes}
    if "deleted" in encoded and not attends:
        passes["deleted"] = encoded["deleted"], batch.deleted, 0

    if features is not None and (attends or objective.vqa or objective.ctr):
        patches = network.projection(features)
        source, source_states = batch.source.rows(0, pictured), encoded["plain"][:pictured]

        def slots(text: Text) -> Slots:
            return Slots(text, len(patches), batch.longest)

        if attends and (objective.mmt or objective.aug):
            passes["fused"] = network.fusion(source_states, slots(source), patches), source, 0
        if attends and objective.aug:
            fusion = network.aug_fusion if network.settings.separate_aug_attention else network.fusion
            passes["deleted"] = fusion(encoded["deleted"], slots(batch.deleted), patches), batch.deleted, 0
        if objective.vqa:
            fused = network.question_fusion(encoded["question"], slots(batch.question), patches)
            answers = network.decode(batch.answer, fused, batch.question, network.answer_decoder)
            losses["vqa"] = cross_entropy(answers, table, batch.answer_labels, smoothing) / tokens
        if objective.ctr:
            pictures, picture_keys = gather(patches.mean(dim=1)), gather(batch.picture_keys)

            def contrast(text: Text, states: Tensor, keys: Tensor) -> Tensor:
                # A cosine ignores length, so a sentence's sum stands for its mean.
                sentences = states.new_zeros(len(patches), states.shape[-1])
                sentences = sentences.index_add(0, text.segments.flatten(), states.flatten(0, 1))
                return info_nce(pictures, gather(sentences), picture_keys, gather(keys), objective.temperature)

            losses["ctr"] = contrast(source, source_states, batch.source_keys)
            losses["ctr"] = losses["ctr"] + contrast(batch.question, encoded["question"], batch.question_keys)

    decoded = _decode(network, batch.target, passes)
    # A sentence with no picture has only the plain pass. Where NMT is off, that pass is its share of MMT.
    plain = [decoded[name][first_plain - first :] for name in plain_passes]
    entropies = [cross_entropy(states, table, labels[first_plain:], smoothing) for states in plain]
    losses["nmt" if objective.nmt else "mmt"] = torch.stack(entropies).mean() / tokens
    if objective.rdrop:
        losses["rdrop"] = jensen_shannon(plain[0], plain[1], table, labels[first_plain:]) / tokens
    if features is None:
        return losses

    seeing = decoded.get("fused", decoded["plain"][:pictured])
    if objective.mmt:
        bias = Bias(network.word_bias(features), batch.target.segments[:pictured]) if network.word_bias else None
        # Evidence for words alone is learnt on top of the text, which then stays as good as a text-only model.
        states, output = (seeing.detach(), table.detach()) if objective.nmt and not attends else (seeing, table)
        losses["mmt"] = (
            losses.get("mmt", 0) + cross_entropy(states, output, labels[:pictured], smoothing, bias) / tokens
        )
    if objective.aug:
        losses["aug"] = jensen_shannon(seeing, decoded["deleted"], table, labels[:pictured]) / tokens
    return losses


def _encode(network: Network, batch: Batch, objective: Objective) -> dict[str, Tensor]:
    """The texts that share the encoder go through it as one batch."""
    texts, apart = {"plain": batch.source}, {}
    if objective.rdrop:
        texts["again"] = batch.source
    if batch.picture_rows and objective.aug:
        texts["deleted"] = batch.deleted
    if batch.picture_rows and (objective.vqa or objective.ctr):
        if network.settings.separate_question_encoder:
            apart["question"] = network.encode(batch.question, network.question_encoder)
        else:
            texts["question"] = batch.question
    states = network.encode(stack(list(texts.values())))
    return dict(zip(texts, states.split([len(text.ids) for text in texts.values()]), strict=True)) | apart


def _decode(network: Network, target: Text, passes: dict[str, tuple[Tensor, Text, int]]) -> dict[str, Tensor]:
    """The passes share the decoder, and go through it as one batch."""
    encoded, sources, firsts = zip(*passes.values(), strict=True)
    targets = [target.rows(first, first + len(states)) for states, first in zip(encoded, firsts, strict=True)]
    decoded = network.decode(stack(targets), torch.cat(encoded), stack(list(sources)))
    return dict(zip(passes, decoded.split([len(states) for states in encoded]), strict=True))
