"""The picture as evidence for words: it shifts each token's logit, and leaves the text's states alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from camt.models.standardising import Standardising

OWN_SHARE = 0.5  # of a token's own weights, beside its stem's


class WordBias(Standardising):
    """Linear in the picture's global vector. Tokens of one stem share weights, so that a word's forms learn as one."""

    stems: Tensor
    trust: Tensor  # 1 in training, and then what suits the validation rows

    def __init__(self, feature_width: int, stems: Sequence[int]) -> None:
        super().__init__(feature_width, vectors=1)
        self.register_buffer("trust", torch.ones(()))
        self.register_buffer("stems", torch.tensor(stems), persistent=False)
        self.by_token = nn.Parameter(torch.zeros(len(stems), feature_width))
        self.by_stem = nn.Parameter(torch.zeros(max(stems) + 1, feature_width))

    def forward(self, features: Tensor) -> Tensor:
        """[pictures, 1 + patches, width] to [pictures, vocabulary]."""
        whole = self.standardised(features)[:, 0] * self.trust
        by_stem = linear(whole, self.by_stem).index_select(1, self.stems)
        return (linear(OWN_SHARE * whole, self.by_token) + by_stem).float()
