"""The two losses that need questions, VQA and CTR."""

from collections.abc import Callable

from torch import Tensor

from camt.models.batch import Batch, Text
from camt.models.losses import cross_entropy, info_nce
from camt.models.network import Network

Gather = Callable[[Tensor], Tensor]  # adds other processes' slots to this one's


def answering_loss(network: Network, batch: Batch, question: Tensor, patches: Tensor, smoothing: float) -> Tensor:
    """`question` is the encoder's states."""
    fused = network.question_fusion(question, batch.slots(batch.question), patches)
    answers = network.decode(batch.answer, fused, batch.question, network.answer_decoder)
    return cross_entropy(answers, network.embedding.weight, batch.answer_labels, smoothing) / batch.tokens


def contrastive_loss(
    batch: Batch, source: Tensor, question: Tensor, patches: Tensor, temperature: float, gather: Gather
) -> Tensor:
    """`source` and `question` are the encoder's states. Every process's slots are negatives."""
    pictures, picture_keys = gather(patches.mean(dim=1)), gather(batch.picture_keys)

    def contrast(text: Text, states: Tensor, keys: Tensor) -> Tensor:
        # A cosine ignores length, so a sentence's sum stands for its mean.
        sentences = states.new_zeros(len(patches), states.shape[-1])
        sentences = sentences.index_add(0, text.segments.flatten(), states.flatten(0, 1))
        return info_nce(pictures, gather(sentences), picture_keys, gather(keys), temperature)

    of_sources = contrast(batch.source.rows(0, batch.picture_rows), source[: batch.picture_rows], batch.source_keys)
    return of_sources + contrast(batch.question, question, batch.question_keys)
