"""The training loop."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from camt.device import best_device
from camt.errors import UserError
from camt.models.batch import Batch
from camt.models.features import FeatureTable
from camt.models.network import Network
from camt.models.objective import LOSSES
from camt.models.standardising import Standardising
from camt.progress import Progress, silent
from camt.schemas.recipe import Training
from camt.schemas.results import FEWEST_ROWS, Blueprint, Curves, Epoch
from camt.schemas.rows import Example
from camt.storage.tensors import read_tensors
from camt.training.checkpoints import Checkpoint, Place
from camt.training.layout import PackedEpoch
from camt.training.optimiser import rate_at
from camt.training.packing import Packer
from camt.training.step import Steps
from camt.training.subword_dropout import Halves, SubwordDropout
from camt.training.team import Team, assemble

# Reading the losses makes the host wait for a GPU, so there it is done only this often, and after each epoch.
GPU_STEPS_UNCHECKED = 500
# A validation batch costs a third of a step, so this many steps for each keep validation under 5% of the time.
STEPS_A_VALIDATION_BATCH = 10
SPLIT_SHARE = 5 / 6  # of the planned epochs have subword dropout. Any that follow see the text as it is translated
TRUSTS = 0.1, 0.25, 0.5, 1, 1.5, 2


class Data(NamedTuple):
    training: Sequence[Example]
    validation: Sequence[Example]
    features: FeatureTable | None
    start: Path | None = None  # weights to go on from
    halves: Halves = ()  # for subword dropout


def train(
    blueprint: Blueprint, settings: Training, data: Data, folder: Path, progress: Progress = silent
) -> tuple[dict[str, Tensor], Curves]:
    """The averaged weights and the curves. Training goes on from the checkpoint in `folder`, if there is one."""
    train_share = partial(_train_share, blueprint, settings, data, folder)
    with assemble(settings.processes, folder, train_share) as team:
        return train_share(team, progress)


def _train_share(
    blueprint: Blueprint, settings: Training, data: Data, folder: Path, team: Team, progress: Progress = silent
) -> tuple[dict[str, Tensor], Curves]:
    with closing(_Run(blueprint, settings, data, folder, team)) as run:
        return run.finish(progress)


class _Run:
    def __init__(self, blueprint: Blueprint, settings: Training, data: Data, folder: Path, team: Team) -> None:
        self._objective, self._settings, self._team = blueprint.objective, settings, team
        self._device, self._features = best_device(), data.features
        row_of = data.features.row_of if data.features else {}
        self._packer = Packer(data.training, row_of, settings.batch_tokens, team)
        self._last_step = min(settings.max_epochs * self._packer.shape.steps, settings.max_steps or 2**63)
        self._dropout = SubwordDropout(data.halves, settings.subword_dropout) if settings.subword_dropout else None

        validation = data.validation
        if not self._objective.mmt:  # then translation never sees the picture, so neither does validation
            validation = [example._replace(picture_hash=None) for example in validation]
        packed = Packer(validation, row_of, settings.batch_tokens, team).epoch(np.random.default_rng(0), 0)
        self._validation = packed.batches(self._device)
        self._validate_every = math.ceil(STEPS_A_VALIDATION_BATCH * len(self._validation) / self._packer.shape.steps)

        torch.manual_seed(settings.seed)
        self._network = network = Network(blueprint)
        if data.features:
            rows = sorted({row_of[example.picture_hash] for example in data.training if example.picture_hash})
            if not rows:
                raise UserError("The audit left no training row that has a picture. Check corpus.images.")
            for part in network.children():
                if isinstance(part, Standardising):
                    part.measure(data.features, rows)
            data.features.keep_on(self._device)
        if data.start:  # another objective may have more parts, or fewer
            network.load_state_dict(read_tensors(data.start), strict=False)
        if network.word_bias:
            network.word_bias.trust.fill_(1)
        self._pictured_validation = sum(example.picture_hash is not None for example in validation)
        tokens = sum(len(example.target) for example in data.training)
        self._steps = Steps(network.to(self._device), self._objective, settings, team, tokens)
        self._checkpoint = Checkpoint(folder, network, self._steps.optimiser, settings)
        self._place = self._checkpoint.restore()

    def finish(self, progress: Progress) -> tuple[dict[str, Tensor], Curves]:
        packed = self._pack(len(self._place.epochs))
        while self._unfinished():
            sums = self._train_epoch(packed.batches(self._device), progress)
            packed = self._pack(len(self._place.epochs) + 1)  # while a GPU is still working through its steps
            self._close_epoch(sums)
        self._checkpoint.load_average(len(self._place.epochs))
        validation = self._validate_at_best_trust()
        return self._network.state_dict(), Curves(epochs=self._place.epochs, validation=validation)

    def close(self) -> None:
        self._steps.close()

    def _unfinished(self) -> bool:
        place = self._place
        patient = place.epochs_since_best < (self._settings.patience or math.inf)
        return patient and (place.step < self._last_step or place.batches_done > 0)

    def _pack(self, epoch: int) -> PackedEpoch:
        rng = np.random.default_rng([self._settings.seed, epoch])
        early = epoch * self._packer.shape.steps < SPLIT_SHARE * self._last_step
        return self._packer.epoch(rng, self._objective.deletion, self._dropout if early else None)

    def _train_epoch(self, batches: list[Batch], progress: Progress) -> Tensor:
        place = self._place
        sums = torch.tensor(place.loss_sums, device=self._device)
        for batch, features in self._with_features(batches[place.batches_done :][: self._last_step - place.step]):
            try:
                progress("training", place.step, self._last_step)
            except BaseException:  # told to stop
                self._save(sums)
                raise
            place.step, place.batches_done = place.step + 1, place.batches_done + 1
            sums += self._steps.train(place.step, rate_at(place.step, self._last_step, self._settings), batch, features)
            if self._device.type == "cpu" or place.batches_done % GPU_STEPS_UNCHECKED == 0:
                self._finite(sums.tolist())
            if self._checkpoint.due and self._team.rank == 0:
                self._save(sums)
        return sums

    def _close_epoch(self, sums: Tensor) -> None:
        place, validation = self._place, None
        means = zip(LOSSES, self._finite((sums / place.batches_done).tolist()), strict=True)
        losses = {name: mean for name, mean in means if getattr(self._objective, name)}
        if (len(place.epochs) + 1) % self._validate_every == 0:
            validation = self._validate()
        epoch = Epoch(step=place.step, losses=losses, validation=validation)
        self._place = Place(step=place.step, epochs=[*place.epochs, epoch])
        self._checkpoint.add_to_window()

    def _validate_at_best_trust(self) -> float:
        """Where captions say everything, most of the evidence for words is noise, and it is turned down."""
        words = self._network.word_bias
        if words is None or self._network.settings.attends or self._pictured_validation < FEWEST_ROWS:
            return self._validate()
        losses = {}
        for trust in TRUSTS:
            words.trust.fill_(trust)
            losses[trust] = self._validate()
        words.trust.fill_(min(TRUSTS, key=losses.__getitem__))
        return min(losses.values())

    def _validate(self) -> float:
        return self._finite([self._steps.validate(self._with_features(self._validation))])[0]

    def _with_features(self, batches: list[Batch]) -> Iterator[tuple[Batch, Tensor | None]]:
        if self._features and batches and batches[0].picture_rows:
            rows = torch.stack([batch.picture_keys for batch in batches]).clamp(min=0)
            return zip(batches, self._features.stream(rows), strict=True)
        return zip(batches, repeat(None))

    def _save(self, sums: Tensor) -> None:
        self._place.loss_sums = self._finite(sums.tolist())
        self._checkpoint.save(self._place)

    def _finite(self, values: list[float]) -> list[float]:
        if not all(map(math.isfinite, values)):
            raise UserError(
                f"The loss is not finite at step {self._place.step:,}, so no model was published. "
                "Lower training.learning_rate or raise training.warmup_steps."
            )
        return values
