"""The training loop."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from camt.errors import UserError
from camt.models.device import best_device
from camt.models.features import FeatureTable
from camt.models.network import Network
from camt.models.objective import LOSSES
from camt.progress import Progress, silent
from camt.schemas.recipe import Training
from camt.schemas.results import Blueprint, Curves, Epoch
from camt.schemas.rows import Example
from camt.training.checkpoints import Checkpoints, Place
from camt.training.optimiser import Optimiser, rate_at
from camt.training.packing import Packer
from camt.training.step import train_step, validation_loss

# Reading the losses makes the host wait for a GPU, so there it is done only this often.
GPU_STEPS_UNCHECKED = 50


def train(
    blueprint: Blueprint,
    settings: Training,
    training: Sequence[Example],
    validation: Sequence[Example],
    features: FeatureTable | None,
    folder: Path,
    progress: Progress = silent,
) -> tuple[dict[str, Tensor], Curves]:
    """The averaged weights and the curves. Training goes on from the checkpoint in `folder`, if there is one."""
    objective, device = blueprint.objective, best_device()
    row_of = features.row_of if features else {}
    if not objective.mmt:  # then translation never sees the picture, so neither does validation
        validation = [example._replace(picture_hash=None) for example in validation]
    packer = Packer(training, row_of, settings.batch_tokens)
    validation_batches = Packer(validation, row_of, settings.batch_tokens).epoch(np.random.default_rng(0), 0, device)
    last_step = min(settings.max_epochs * packer.shape.steps, settings.max_steps or 2**63)

    network = _new_network(blueprint, settings.seed, training, features).to(device)
    if features:
        features.keep_on(device)
    optimiser = Optimiser(network, settings)
    checkpoints = Checkpoints(folder, network, optimiser, settings.average_last)
    place = checkpoints.restore()
    saved_at = time.monotonic()

    def unfinished() -> bool:
        return place.step < last_step or place.batches_done > 0

    while unfinished() and place.epochs_since_best < (settings.patience or math.inf):
        batches = packer.epoch(np.random.default_rng([settings.seed, len(place.epochs)]), objective.deletion, device)
        sums = torch.tensor(place.loss_sums, device=device)
        for batch in batches[place.batches_done :][: last_step - place.step]:
            try:
                progress("training", place.step, last_step)
            except BaseException:  # told to stop
                place.loss_sums = _finite(sums.tolist(), place)
                checkpoints.save(place)
                raise
            place.step, place.batches_done = place.step + 1, place.batches_done + 1
            optimiser.rate.fill_(rate_at(place.step, last_step, settings))
            sums += train_step(network, optimiser, batch, features, objective, settings.patch_share)
            due = time.monotonic() - saved_at >= settings.checkpoint_seconds
            if due or device.type == "cpu" or place.step % GPU_STEPS_UNCHECKED == 0:
                place.loss_sums = _finite(sums.tolist(), place)
            if due:
                checkpoints.save(place)
                saved_at = time.monotonic()
        loss = validation_loss(network, validation_batches, features, objective)
        _finite([*sums.tolist(), loss], place)
        means = zip(LOSSES, (sums / place.batches_done).tolist(), strict=True)
        losses = {name: mean for name, mean in means if getattr(objective, name)}
        place = Place(step=place.step, epochs=[*place.epochs, Epoch(step=place.step, losses=losses, validation=loss)])
        checkpoints.add_to_window(place)
    weights = checkpoints.average(place)
    _finite([float(value.sum()) for value in weights.values()], place)
    return weights, Curves(epochs=place.epochs)


def _new_network(
    blueprint: Blueprint, seed: int, training: Sequence[Example], features: FeatureTable | None
) -> Network:
    torch.manual_seed(seed)
    network = Network(blueprint)
    if features:
        rows = sorted({features.row_of[example.picture_hash] for example in training if example.picture_hash})
        network.projection.mean, network.projection.deviation = features.statistics(rows)
    return network


def _finite(values: list[float], place: Place) -> list[float]:
    if not all(map(math.isfinite, values)):
        raise UserError(
            f"The loss is not finite at step {place.step:,}, so no model was published. "
            "Lower training.learning_rate or raise training.warmup_steps."
        )
    return values
