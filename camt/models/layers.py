"""Transformer layers over packed rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import relu, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from camt.device import return_large_tensors
from camt.models.dropout import Dropout
from camt.schemas.recipe import Model

CPU_ACTIVATIONS = 2**30  # bytes that a stack of layers may keep for the backward pass


def attention_mask(queries: Tensor, keys: Tensor, causal: bool = False) -> Tensor:
    """From segment numbers to [rows, 1, queries, keys], to add to the scores. A token sees its own sentence."""
    # Padding sees everything, since a query with no key gives NaN. Nothing reads what it computes.
    visible = (queries[:, :, None] == keys[:, None, :]) | (queries[:, :, None] == 0)
    return torch.where(visible.tril() if causal else visible, 0.0, -torch.inf)[:, None]


def distance_penalty(queries: int, keys: int, heads: int, device: torch.device) -> Tensor:
    """[1, heads, queries, keys], to add to the scores (Press et al. 2022). The queries are the last of the keys."""
    places, slopes = torch.arange(keys, device=device), 3 ** (torch.arange(heads, device=device) * (-4 / heads))
    return -(places[keys - queries :, None] - places).abs() * slopes[None, :, None, None]


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    if not (queries.is_cpu and queries.dtype == torch.bfloat16):
        return scaled_dot_product_attention(queries, keys, values, mask)
    # On a CPU that kernel is slow in bf16: it would take over half of a step.
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.mT
    return (scores if mask is None else scores.add_(mask)).softmax(dim=-1) @ values


@dataclass
class Memory:
    """Keys and values, each [rows, heads, length, head width]."""

    keys: Tensor
    values: Tensor

    def select(self, rows: Tensor) -> None:
        self.keys, self.values = self.keys.index_select(0, rows), self.values.index_select(0, rows)


class Attention(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.heads = settings.heads
        self.query, self.key, self.value, self.output = (nn.Linear(settings.width, settings.width) for _ in range(4))

    def remember(self, states: Tensor) -> Memory:
        return Memory(self._split(self.key(states)), self._split(self.value(states)))

    def forward(self, states: Tensor, memory: Memory, mask: Tensor | None) -> Tensor:
        # In search, a sentence's hypotheses become the queries of one row, and share one copy of its source.
        queries = self._split(self.query(states).view(len(memory.keys), -1, states.shape[-1]))
        attended = attend(queries, memory.keys, memory.values, mask)
        return self.output(attended.transpose(1, 2).reshape(states.shape))

    def _split(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class Residual(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.norm_first = settings.norm == "pre"
        self.norm = nn.LayerNorm(settings.width)
        self.dropout = Dropout(settings.dropout)

    def forward(self, states: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        if self.norm_first:
            return states + self.dropout(block(self.norm(states)))
        return self.norm(states + self.dropout(block(states)))


class FeedForward(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.widen = nn.Linear(settings.width, settings.feed_forward)
        self.narrow = nn.Linear(settings.feed_forward, settings.width)

    def forward(self, states: Tensor) -> Tensor:
        return self.narrow(relu(self.widen(states)))


class EncoderLayer(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(settings), FeedForward(settings)
        self.residuals = nn.ModuleList(Residual(settings) for _ in range(2))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states = self.residuals[0](states, lambda x: self.attention(x, self.attention.remember(x), mask))
        return self.residuals[1](states, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.attention, self.source_attention = Attention(settings), Attention(settings)
        self.feed_forward = FeedForward(settings)
        self.residuals = nn.ModuleList(Residual(settings) for _ in range(3))

    def forward(
        self, states: Tensor, mask: Tensor | None, source: Memory, source_mask: Tensor, past: Memory | None
    ) -> Tensor:
        """`past` is search's key-value cache, and gains this step's keys and values."""

        def attend_to_target(x: Tensor) -> Tensor:
            memory = self.attention.remember(x)
            if past is not None:
                past.keys = torch.cat([past.keys, memory.keys], dim=2)
                past.values = torch.cat([past.values, memory.values], dim=2)
            return self.attention(x, past or memory, mask)

        states = self.residuals[0](states, attend_to_target)
        states = self.residuals[1](states, lambda x: self.source_attention(x, source, source_mask))
        return self.residuals[2](states, self.feed_forward)


def _within_memory(layers: nn.ModuleList, states: Tensor) -> list[Callable[..., Tensor]]:
    """On a CPU, layers that would keep too much are run again in the backward pass, with the same dropout."""
    kept = 16 * states.nbytes * len(layers)  # a layer keeps about 16 tensors of its input's size
    if states.is_cpu and states.requires_grad and kept > CPU_ACTIVATIONS:
        return_large_tensors()
        return [partial(checkpoint, layer, use_reentrant=False) for layer in layers]
    return list(layers)


class Encoder(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(settings) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        for layer in _within_memory(self.layers, states):
            states = layer(states, mask)
        return self.norm(states)


class Decoder(nn.Module):
    def __init__(self, settings: Model) -> None:
        super().__init__()
        self.layers = nn.ModuleList(DecoderLayer(settings) for _ in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width) if settings.norm == "pre" else nn.Identity()

    def remember(self, encoded: Tensor) -> list[Memory]:
        return [layer.source_attention.remember(encoded) for layer in self.layers if isinstance(layer, DecoderLayer)]

    def forward(
        self,
        states: Tensor,
        mask: Tensor | None,
        source: list[Memory],
        source_mask: Tensor,
        past: list[Memory] | None = None,
    ) -> Tensor:
        for depth, layer in enumerate(_within_memory(self.layers, states)):
            states = layer(states, mask, source[depth], source_mask, past[depth] if past else None)
        return self.norm(states)
