"""Cross-entropy, Jensen-Shannon divergence and InfoNCE.

A tokens × vocabulary tensor is the largest thing in a step. The first two losses make it a chunk at a time and work
out the chunk's gradient at once, while it is still in the cache, so that it is never kept for the backward pass.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from camt.device import computed
from camt.schemas.rows import PAD

CPU_CHUNK = 2**21  # logits
Loss = Callable[..., tuple[Tensor, list[Tensor]]]  # a value, and its gradients


class Bias(NamedTuple):
    """What each sentence adds to its tokens' logits."""

    values: Tensor  # [slots, vocabulary]
    slots: Tensor  # of each token


def cross_entropy(states: Tensor, table: Tensor, labels: Tensor, smoothing: float, bias: Bias | None = None) -> Tensor:
    """The sum over tokens of −(1 − ε) log p(label) − ε mean(log p), with p = softmax(states · table + bias)."""
    real, (states, labels, slots) = _tokens(labels, states, labels, bias.slots if bias else labels)
    # That is logsumexp(z) − (1 − ε) z[label] − ε mean(z), and only the first term needs every logit z.
    wanted = (1 - smoothing) * table.index_select(0, labels) + smoothing * table.mean(dim=0)
    logits = (states * wanted).sum(dim=-1)
    inputs = [states, table] if states.requires_grad else []
    if bias:
        own = bias.values.flatten().index_select(0, slots * len(table) + labels)
        logits = logits + (1 - smoothing) * own + smoothing * bias.values.mean(dim=1).index_select(0, slots)
        inputs, bias = [*inputs, bias.values], Bias(computed(bias.values.detach()), slots)
    total, gradients = _fused(_log_normalisers, table)(
        states.detach(), table.detach(), real, bias, states.requires_grad
    )
    return _with_gradients(total, gradients, *inputs) - (logits * real).sum()


def jensen_shannon(first: Tensor, second: Tensor, table: Tensor, labels: Tensor) -> Tensor:
    """The sum over tokens of ½ KL(p ‖ m) + ½ KL(q ‖ m), with m = (p + q) / 2."""
    real, (first, second) = _tokens(labels, first, second)
    both = torch.stack([first, second])
    return _with_gradients(*_fused(_divergences, table)(both.detach(), table.detach(), real), both, table)


def info_nce(pictures: Tensor, texts: Tensor, picture_keys: Tensor, text_keys: Tensor, temperature: float) -> Tensor:
    """The mean over slots that have a text. Those that share a picture or a text are not each other's negatives."""
    present = text_keys >= 0
    scores = (normalize(pictures, dim=-1) @ normalize(texts, dim=-1).T).float() / temperature
    negative = (picture_keys[:, None] != picture_keys) & (text_keys[:, None] != text_keys) & present
    own = torch.eye(len(scores), dtype=torch.bool, device=scores.device)
    losses = scores.masked_fill(~(negative | own), -torch.inf).logsumexp(dim=1) - scores.diagonal()
    return (losses * present).sum() / present.sum().clamp(min=1)


def _on_cpu(tensor: Tensor) -> bool:
    return tensor.is_cpu


def _fused(loss: Loss, table: Tensor) -> Loss:
    """On a GPU there is one chunk, and compiling fuses the passes over it."""
    return _compiled(loss) if table.is_cuda else loss


@cache
def _compiled(loss: Loss) -> Loss:
    return torch.compile(loss, dynamic=False)


def _tokens(labels: Tensor, *tensors: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Rows as one run of tokens, and a weight for each. A CPU drops the padding; a GPU keeps its static shapes."""
    real = labels.flatten() != PAD
    flat = [tensor.flatten(0, 1) for tensor in tensors]
    if not _on_cpu(labels):
        return real.float(), flat
    kept = real.nonzero()[:, 0]
    return torch.ones(len(kept)), [tensor.index_select(0, kept) for tensor in flat]


def vocabulary_chunks(tokens: int, table: Tensor, passes: int = 1) -> list[slice]:
    """Runs of tokens whose logits fit a CPU's cache."""
    size = max(1, CPU_CHUNK // (passes * len(table)) if _on_cpu(table) else tokens)
    return [slice(start, start + size) for start in range(0, tokens, size)]


def _log_normalisers(
    states: Tensor, table: Tensor, real: Tensor, bias: Bias | None, trains_text: bool
) -> tuple[Tensor, list[Tensor]]:
    """Σ logsumexp(z), and its gradients by any trained states and table, and any bias. By z it is softmax(z)."""
    total, by_text = real.new_zeros(()), [torch.zeros_like(states), torch.zeros_like(table)] if trains_text else []
    by_bias = [torch.zeros_like(bias.values, dtype=table.dtype)] if bias else []
    states, table = computed(states), computed(table)
    for chunk in vocabulary_chunks(len(states), table):
        logits, weights = states[chunk] @ table.T, real[chunk, None].to(states.dtype)
        if bias:
            logits += bias.values.index_select(0, bias.slots[chunk])
        probabilities = logits.softmax(dim=1)
        total += (logits.amax(dim=1).float() - probabilities.amax(dim=1).float().log()).mul_(real[chunk]).sum()
        if trains_text:  # the weights go on the small matrices, not on the large one
            by_text[0][chunk] = probabilities @ table * weights
            by_text[1] += probabilities.T @ (states[chunk] * weights)
        if bias and torch.is_grad_enabled():
            owners = torch.arange(len(bias.values), device=table.device)[:, None] == bias.slots[chunk]
            by_bias[0] += (owners * weights.T) @ probabilities
    return total, [*by_text, *by_bias]


def _divergences(both: Tensor, table: Tensor, real: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Σ JS, and its gradients. By the logits of p the gradient is ½ p (log(p / m) − KL(p ‖ m)), and likewise for q."""
    total, by_states, by_table = real.new_zeros(()), torch.empty_like(both), torch.zeros_like(table)
    for chunk in vocabulary_chunks(both.shape[1], table, 2):
        states, half = both[:, chunk].contiguous(), real[chunk, None] / 2  # [2, tokens, d]
        logs = (states @ table.T).float().log_softmax(dim=-1)
        probabilities = logs.exp()
        log_mixture = (probabilities[0] + probabilities[1]).clamp_(min=1e-30).log_().sub_(math.log(2))
        terms = logs.sub_(log_mixture).mul_(probabilities)
        divergences = terms.sum(dim=-1, keepdim=True)
        total += (divergences * half).sum()
        if torch.is_grad_enabled():
            by_logits = terms.addcmul_(probabilities, divergences, value=-1)
            by_states[:, chunk] = by_logits @ table * half
            by_table += by_logits.flatten(0, 1).T @ (states * half).flatten(0, 1)
    return total, [by_states, by_table]


class _KnownGradients(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor, gradients: list[Tensor], *inputs: Tensor) -> Tensor:
        context.save_for_backward(*gradients)
        return value.clone()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(gradient * outer[0] for gradient in context.saved_tensors)


_with_gradients = _KnownGradients.apply
