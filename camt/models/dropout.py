"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return states
        if not states.is_cpu:
            return nn.functional.dropout(states, self.rate)
        # torch's CPU kernel draws a number for each element, on one thread. Here one draw serves four.
        count = states.numel()
        draws = torch.empty(-(-count // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        mask = draws[:count].view(states.shape).to(states.dtype).ge_(self.rate * 2**16 - 2**15)
        return states * mask.mul_(1 / (1 - self.rate))
