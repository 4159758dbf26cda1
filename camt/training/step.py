"""One training step and the validation loss, the same on a CPU and a GPU."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor

from camt.device import computes_bf16
from camt.models.batch import Batch
from camt.models.network import Network
from camt.models.objective import LOSSES, compute_losses, total_loss
from camt.schemas.recipe import Objective, Training
from camt.training.acceleration import Replayed, compile_layers
from camt.training.optimiser import Optimiser
from camt.training.team import Team

Step = Callable[[Batch, Tensor | None], Tensor]
CPU_BF16_WIDTH = 64  # a narrower network spends its time outside the matrix products


class Steps:
    """No step reads a value back to the host, so on a GPU each is recorded once and replayed."""

    def __init__(self, network: Network, objective: Objective, settings: Training, team: Team, tokens: int) -> None:
        """`tokens` are those of all the training targets."""
        self.optimiser = Optimiser(network, settings, tokens)
        self._network, self._objective, self._settings, self._team = network, objective, settings, team
        # Each sentence is read as it would be translated.
        self._translation = Objective(nmt=0, mmt=1, ctr=0, vqa=0, aug=0, label_smoothing=objective.label_smoothing)
        self._device = network.embedding.weight.device
        self._on_gpu = self._device.type == "cuda"
        self._bf16 = computes_bf16(self._device) and (self._on_gpu or network.settings.width >= CPU_BF16_WIDTH)
        self._train: Step = self._train_step
        self._validate: Step = self._validation_step
        if self._on_gpu and settings.accelerate:
            compile_layers(network)
            self._train, self._validate = Replayed(self._train_step), Replayed(self._validation_step)

    def train(self, step: int, rate: float, batch: Batch, features: Tensor | None) -> Tensor:
        """The losses, in the order of LOSSES, with 0 for those that are off."""
        # The random state is a function of the step, so a resumed run has it too.
        seed = int(np.random.SeedSequence([self._settings.seed, step, self._team.rank]).generate_state(1)[0])
        (torch.cuda.manual_seed if self._on_gpu else torch.default_generator.manual_seed)(seed)
        self.optimiser.rate.fill_(rate)
        with self._compiler(self._settings.accelerate):
            return self._train(batch, features)

    @torch.no_grad()
    def validate(self, batches: Iterable[tuple[Batch, Tensor | None]]) -> float:
        """The translation loss a token."""
        self._network.eval()
        # Compiling again for these shapes would take longer than all validation does.
        with self._compiler(False):
            sums = torch.stack([self._validate(batch, features) for batch, features in batches]).sum(dim=0)
        self._network.train()
        self._team.add_up([sums])
        return float(sums[0] / sums[1])

    def close(self) -> None:
        """Left to the collector, a graph makes NCCL wait for ever, or frees a workspace under a later run's graph."""
        for step in (self._train, self._validate):
            if isinstance(step, Replayed):
                step.close()

    def _train_step(self, batch: Batch, features: Tensor | None) -> Tensor:
        self._network.zero_grad()
        if features is not None and self._settings.patch_share < 1:
            features = _some_patches(features, self._settings.patch_share)
        with self._autocast():
            losses = compute_losses(self._network, batch, features, self._objective, self._team.gather)
        total = total_loss(losses, self._objective)
        total.backward()
        if "ctr" in losses:  # every process has worked out all of it
            losses["ctr"] = losses["ctr"] / self._team.size
        values = torch.stack([losses.get(name, torch.zeros_like(total)) for name in LOSSES]).detach()
        self._team.add_up([values, *(p.grad for p in self._network.parameters() if p.grad is not None)])
        with self._autocast():
            self.optimiser.step()
        return values

    def _validation_step(self, batch: Batch, features: Tensor | None) -> Tensor:
        with self._autocast():
            loss = compute_losses(self._network, batch, features, self._translation)["mmt"]
        return torch.stack([loss * batch.tokens, batch.tokens / self._team.size])

    def _compiler(self, on: bool) -> AbstractContextManager[None]:
        return torch.compiler.set_stance("force_eager") if self._on_gpu and not on else nullcontext()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16, cache_enabled=False)


def _some_patches(features: Tensor, share: float) -> Tensor:
    order = torch.rand(features.shape[:2], device=features.device)
    order[:, 0].fill_(-1)  # the global vector always stays
    kept = order.argsort(dim=1)[:, : 1 + round(share * (features.shape[1] - 1))]
    return features.gather(1, kept[:, :, None].expand(-1, -1, features.shape[2]))
