"""The logic of the GPU path, as far as a CPU can show it."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch

from camt.models import layers, losses
from camt.models.objective import compute_losses, total_loss
from camt.schemas.recipe import Objective, Training
from camt.training import acceleration
from camt.training.step import Steps
from camt.training.team import Team
from tests.support.networks import FEATURE_WIDTH, batches_of, network_of, one_batch, random_examples, random_features

EVERY_LOSS = Objective(rdrop=1)


@pytest.fixture(params=[{"fusion": "both"}, {"fusion": "words", "distance_penalty": True}])
def new_network(request):
    return partial(network_of, **request.param)


def losses_and_gradient(network, dtype=None):
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        found = compute_losses(network, *one_batch(random_examples(30), random_features(), 0.3), EVERY_LOSS)
    total_loss(found, EVERY_LOSS).backward()
    return found, torch.cat([parameter.grad.flatten() for parameter in network.parameters()])


def test_keeping_the_padding_in_one_chunk_changes_no_loss_or_gradient(monkeypatch, new_network):
    expected = losses_and_gradient(new_network())
    monkeypatch.setattr(losses, "_on_cpu", lambda tensor: False)
    torch.testing.assert_close(losses_and_gradient(new_network()), expected)


def test_running_layers_again_to_save_memory_changes_no_loss_or_gradient(monkeypatch, new_network):
    expected = losses_and_gradient(new_network(dropout=0.3))
    monkeypatch.setattr(layers, "CPU_ACTIVATIONS", 0)
    torch.testing.assert_close(losses_and_gradient(new_network(dropout=0.3)), expected, rtol=0, atol=0)


@pytest.mark.parametrize("on_cpu", [True, False])
def test_bf16_autocast_stays_close_to_full_precision(monkeypatch, new_network, on_cpu):
    monkeypatch.setattr(losses, "_on_cpu", lambda tensor: on_cpu)
    (full, gradient), (half, half_gradient) = (
        losses_and_gradient(new_network()),
        losses_and_gradient(new_network(), torch.bfloat16),
    )
    torch.testing.assert_close(half, full, rtol=0.05, atol=1e-3)
    assert torch.cosine_similarity(gradient, half_gradient, dim=0) > 0.99


def test_off_the_cpu_no_value_is_read_and_no_shape_depends_on_one(new_network):
    """Meta tensors have shapes and no values, so either would raise."""
    meta = torch.device("meta")
    network = new_network(dropout=0.1).to(meta)
    batch = batches_of(random_examples(30), 256, device=meta)[0]
    features = torch.empty(len(batch.picture_keys), 5, FEATURE_WIDTH, dtype=torch.float16, device=meta)
    total_loss(compute_losses(network, batch, features, EVERY_LOSS), EVERY_LOSS).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


def test_layers_and_losses_compile_whole_and_give_the_same_gradient(monkeypatch, new_network):
    monkeypatch.setattr(losses, "_on_cpu", lambda tensor: False)
    expected, network = losses_and_gradient(new_network()), new_network()
    options = {"backend": "aot_eager", "fullgraph": True}
    acceleration.compile_layers(network, **options)
    monkeypatch.setattr(torch._dynamo.config, "suppress_errors", False)
    monkeypatch.setattr(losses, "_fused", lambda loss, table: torch.compile(loss, dynamic=False, **options))
    torch.testing.assert_close(losses_and_gradient(network), expected)


def test_a_compiler_that_fails_leaves_the_layers_running(new_network):
    def no_compiler(graph, inputs):
        raise FileNotFoundError("cc")

    network = new_network()
    acceleration.compile_layers(network, backend=no_compiler)
    torch.testing.assert_close(losses_and_gradient(network), losses_and_gradient(new_network()))


def test_replaying_on_fixed_tensors_trains_as_plain_steps_do(monkeypatch, new_network):
    """The stand-in for a CUDA graph keeps its rules: recording runs nothing, and every replay has the same output."""

    def record(run):
        output = torch.zeros(6)
        return SimpleNamespace(replay=lambda: output.copy_(run()))

    def losses_of(wrap):
        steps, table = Steps(new_network(), Objective(), Training(), Team(), 1000), random_features()
        steps._train = wrap(steps._train)
        batches = batches_of(random_examples(120), 128)
        return [steps.train(n, 0.001 * n, b, table.take(b.picture_keys.clamp(min=0))) for n, b in enumerate(batches)]

    monkeypatch.setattr(acceleration, "_Recording", record)
    monkeypatch.setattr(acceleration, "_on_a_side_stream", lambda run: run())
    replayed = losses_of(acceleration.Replayed)
    assert len(replayed) > acceleration.WARM_UP_CALLS + 2
    torch.testing.assert_close(replayed, losses_of(lambda step: step))
