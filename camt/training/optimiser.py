"""Adam, Muon on the matrices, and the schedule. The rate is a tensor, so a step never waits for the host."""

import warnings
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

from camt.models.network import Network
from camt.schemas.recipe import Training

MOMENTUM = 0.95
# The word bias is a regression with a Gaussian prior. So large an ε makes Adam plain gradient descent for all but the
# commonest tokens, and weight decay is then the prior: WORD_PRIOR × the squared weights, added to the corpus's loss.
WORD_RATE, WORD_EPSILON, WORD_PRIOR = 0.002, 1e-3, 400
MOST_WORD_DECAY = 100  # else a step on a tiny corpus would take the weights past zero


def rate_at(step: int, last_step: int, settings: Training) -> float:
    """`step` counts from 1."""
    if settings.schedule == "inverse_sqrt":
        return settings.learning_rate * min(step / settings.warmup_steps, (settings.warmup_steps / step) ** 0.5)
    warmup = min(settings.warmup_steps, max(1, last_step // 4))
    return settings.learning_rate * min(step / warmup, (last_step - step + 1) / (last_step - warmup + 1))


class Optimiser:
    def __init__(self, network: Network, settings: Training, tokens: int) -> None:
        table = network.embedding.weight
        self.rate = torch.zeros((), device=table.device)
        self._decay, self._word_share = settings.weight_decay, WORD_RATE / settings.learning_rate
        # Matrices of one shape are orthogonalised together.
        by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        decayed, vectors, words = [], [], []
        for name, parameter in network.named_parameters():
            if name.startswith("word_bias."):
                words.append(parameter)
            elif parameter.ndim == 1:
                vectors.append(parameter)
            elif settings.optimiser == "muon" and parameter is not table:
                by_shape[parameter.shape].append(parameter)
            else:
                decayed.append(parameter)
        self._matrices = list(by_shape.values())
        self._momenta = [torch.zeros(len(group), *shape, device=table.device) for shape, group in by_shape.items()]
        self._word_rate, word_decay = self.rate.clone(), min(MOST_WORD_DECAY, 2 * WORD_PRIOR / (tokens * WORD_EPSILON))
        groups = [
            {"params": decayed, "weight_decay": self._decay},
            {"params": vectors, "weight_decay": 0.0},
            {"params": words, "weight_decay": word_decay, "lr": self._word_rate, "eps": WORD_EPSILON},
        ]
        warnings.filterwarnings("ignore", ".*capturable=True")  # the steps before recording are run as they are
        self._adam = torch.optim.AdamW(groups, self.rate, (0.9, 0.98), 1e-8, fused=True, capturable=table.is_cuda)

    @torch.no_grad()
    def step(self) -> None:
        self._word_rate.copy_(self.rate * self._word_share)
        self._adam.step()
        for matrices, momentum in zip(self._matrices, self._momenta, strict=True):
            gradient = torch.stack([torch.zeros_like(m) if m.grad is None else m.grad for m in matrices])
            momentum.lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalise(gradient.lerp_(momentum, MOMENTUM)).float()
            # Scaled to the size of Adam's update, so that one rate serves both.
            update *= self.rate * 0.2 * max(update.shape[1:]) ** 0.5
            torch._foreach_mul_(matrices, 1 - self.rate * self._decay)
            torch._foreach_sub_(matrices, update.unbind())

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        state = {f"adam.{number}.{name}": value for number, values in adam.items() for name, value in values.items()}
        return state | {f"muon.{number}": momentum for number, momentum in enumerate(self._momenta)}

    def load(self, state: Mapping[str, Tensor]) -> None:
        adam: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            kind, number, *name = key.split(".")
            if kind == "adam":
                adam[int(number)][name[0]] = value.clone()
            else:
                self._momenta[int(number)].copy_(value)
        self._adam.load_state_dict({**self._adam.state_dict(), "state": adam})
        for group, rate in zip(self._adam.param_groups, (self.rate, self.rate, self._word_rate), strict=True):
            group["lr"] = rate  # loading made a copy of it


def orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring every singular value near 1 (Jordan et al. 2024)."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x
