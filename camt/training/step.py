"""One training step and the validation loss, the same on a CPU and a GPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

from camt.models.batch import Batch
from camt.models.features import FeatureTable
from camt.models.network import Network
from camt.models.objective import LOSSES, compute_losses, total_loss
from camt.schemas.recipe import Objective
from camt.schemas.rows import PAD
from camt.training.optimiser import Optimiser


def train_step(
    network: Network,
    optimiser: Optimiser,
    batch: Batch,
    features: FeatureTable | None,
    objective: Objective,
    patch_share: float,
) -> Tensor:
    """The five losses, in the order of LOSSES, with 0 for those that are off. Nothing is read back to the host."""
    network.zero_grad()
    losses = _losses(network, batch, features, objective, patch_share)
    total = total_loss(losses, objective)
    total.backward()
    optimiser.step()
    return torch.stack([losses.get(name, torch.zeros_like(total)) for name in LOSSES]).detach()


@torch.no_grad()
def validation_loss(
    network: Network, batches: Sequence[Batch], features: FeatureTable | None, objective: Objective
) -> float:
    """The translation loss a token, with each sentence read as it would be translated."""
    translation = Objective(nmt=0, mmt=1, ctr=0, vqa=0, aug=0, label_smoothing=objective.label_smoothing)
    network.eval()
    losses = torch.stack([_losses(network, batch, features, translation, 1.0)["mmt"] for batch in batches])
    network.train()
    tokens = torch.stack([(batch.target_labels != PAD).sum() for batch in batches])
    return float((losses * tokens).sum() / tokens.sum())


def _losses(
    network: Network, batch: Batch, table: FeatureTable | None, objective: Objective, patch_share: float
) -> dict[str, Tensor]:
    features = table.take(batch.picture_keys.clamp(min=0)) if table and batch.picture_rows else None
    if features is not None and patch_share < 1:
        order = torch.rand(features.shape[:2], device=features.device)
        order[:, 0] = -1  # the global vector always stays
        kept = order.argsort(dim=1)[:, : 1 + round(patch_share * (features.shape[1] - 1))]
        features = features.take_along_dim(kept[:, :, None], dim=1)
    on_gpu = batch.target_labels.is_cuda
    with torch.autocast("cuda", torch.bfloat16, enabled=on_gpu and torch.cuda.is_bf16_supported(False)):
        return compute_losses(network, batch, features, objective)
