"""The logic of the GPU path, as far as a CPU can show it."""

import numpy as np
import torch

from camt.models import losses
from camt.models.objective import compute_losses, total_loss
from camt.schemas.recipe import Objective
from camt.training.packing import Packer
from tests.support.networks import FEATURE_WIDTH, network_of, one_batch, random_examples, random_features


def losses_and_gradient(dtype=None):
    network = network_of()
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        found = compute_losses(network, *one_batch(random_examples(30), random_features(), 0.3), Objective())
    total_loss(found, Objective()).backward()
    return found, torch.cat([parameter.grad.flatten() for parameter in network.parameters()])


def test_keeping_the_padding_in_one_chunk_changes_no_loss_or_gradient(monkeypatch):
    expected = losses_and_gradient()
    monkeypatch.setattr(losses, "_on_cpu", lambda tensor: False)
    torch.testing.assert_close(losses_and_gradient(), expected)


def test_bf16_autocast_stays_close_to_full_precision(monkeypatch):
    monkeypatch.setattr(losses, "_on_cpu", lambda tensor: False)
    (full, gradient), (half, half_gradient) = losses_and_gradient(), losses_and_gradient(torch.bfloat16)
    torch.testing.assert_close(half, full, rtol=0.05, atol=1e-3)
    assert torch.cosine_similarity(gradient, half_gradient, dim=0) > 0.99


def test_off_the_cpu_no_value_is_read_and_no_shape_depends_on_one():
    """Meta tensors have shapes and no values, so either would raise."""
    meta = torch.device("meta")
    network = network_of(dropout=0.1).to(meta)
    batch = Packer(random_examples(30), random_features().row_of, 256).epoch(np.random.default_rng(0), 0.1, meta)[0]
    features = torch.empty(len(batch.picture_keys), 5, FEATURE_WIDTH, dtype=torch.float16, device=meta)
    total_loss(compute_losses(network, batch, features, Objective()), Objective()).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())
