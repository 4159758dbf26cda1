"""How pictures reach the text."""

import torch
from torch import Tensor, nn

from camt.models.batch import Slots
from camt.models.dropout import Dropout
from camt.models.standardising import Standardising
from camt.schemas.recipe import Model


class Projection(Standardising):
    """Frozen features to the text's width."""

    def __init__(self, feature_width: int, settings: Model) -> None:
        super().__init__(feature_width)
        self.linear = nn.Linear(feature_width, settings.width)
        self.dropout = Dropout(settings.picture_dropout)

    def forward(self, features: Tensor) -> Tensor:
        return self.dropout(self.linear(self.standardised(features)))


class SelectiveAttention(nn.Module):
    """One head from each word to its picture's patches, then a gate for each dimension (Li et al. 2022)."""

    def __init__(self, settings: Model) -> None:
        super().__init__()
        width = settings.width
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = nn.Linear(width, width, bias=False), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(2 * width, width)
        self.dropout = Dropout(settings.picture_dropout)

    def forward(self, text: Tensor, slots: Slots, patches: Tensor) -> Tensor:
        """text: [rows, width, d]; patches: [slots, 1 + patches, d]."""
        _, attended, gate = self.attend(text, slots, patches)
        return (1 - gate) * text + gate * attended

    def attend(self, text: Tensor, slots: Slots, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The weights, [slots, longest, 1 + patches]; what they gather; and the gate."""
        # q·(Kp) = (Kᵀq)·p and Σ a Vp = V Σ a p: both projections move from 197 patches to about 15 words.
        queries = slots.spread(self.query(text) @ self.key.weight * text.shape[-1] ** -0.5)
        weights = self.dropout(torch.softmax(queries @ patches.mT, dim=-1))
        attended = self.output(self.value(slots.pack(weights @ patches)))
        return weights, attended, torch.sigmoid(self.gate(torch.cat([text, attended], dim=-1)))
