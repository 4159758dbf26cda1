"""Pictures' features, as a model reads them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class FeatureTable:
    def __init__(self, hashes: Sequence[str], features: NDArray[np.float16]) -> None:
        self.row_of = {picture_hash: row for row, picture_hash in enumerate(hashes)}
        self._features = torch.from_numpy(features)  # [pictures, 1 + patches, width], perhaps mapped from disk

    @property
    def width(self) -> int:
        return self._features.shape[-1]

    def keep_on(self, device: torch.device) -> None:
        """Moves the table to a GPU that has room for it. Otherwise each batch is read from the host."""
        if device.type == "cuda" and self._features.nbytes < torch.cuda.mem_get_info(device)[0] // 2:
            self._features = self._features.to(device)

    def take(self, rows: Tensor) -> Tensor:
        return self._features.index_select(0, rows.to(self._features.device)).to(rows.device)

    def statistics(self, rows: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Each dimension's mean and deviation, over at most 256 evenly spaced pictures."""
        sample = self.take(torch.tensor(rows[:: len(rows) // 256 + 1])).flatten(0, 1).float()
        deviation, mean = torch.std_mean(sample, dim=0, correction=0)
        return mean, deviation.clamp(min=1e-3)
