"""Frozen features are standardised before use: most of their size is common to all pictures."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from camt.models.features import FeatureTable


class Standardising(nn.Module):
    """A part that reads a picture's first `vectors`, or with None all."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, feature_width: int, vectors: int | None = None) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(feature_width))
        self.register_buffer("deviation", torch.ones(feature_width))
        self._vectors = vectors

    def measure(self, features: FeatureTable, rows: Sequence[int]) -> None:
        """Each dimension's mean and deviation, over at most 256 evenly spaced pictures."""
        sample = features.take(torch.tensor(rows[:: len(rows) // 256 + 1]))[:, : self._vectors].flatten(0, 1).float()
        deviation, self.mean = torch.std_mean(sample, dim=0, correction=0)
        self.deviation = deviation.clamp(min=1e-3)

    def standardised(self, features: Tensor) -> Tensor:
        return (features[:, : self._vectors] - self.mean).div_(self.deviation)
