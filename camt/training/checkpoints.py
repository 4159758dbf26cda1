"""All that a run needs to go on as if it had never stopped."""

import math
import time
from collections import deque
from pathlib import Path

import torch
from pydantic import BaseModel
from torch import Tensor

from camt.models.network import Network
from camt.models.objective import LOSSES
from camt.schemas.recipe import Training
from camt.schemas.results import Epoch
from camt.storage.tensors import read_tensors, write_tensors
from camt.training.flat import fill_from, flatten
from camt.training.optimiser import Optimiser

MOST_TIME_SAVING = 0.04


class Place(BaseModel):
    """Where training stands. The rate and the random state follow from `step`; row order and patience from `epochs`."""

    step: int = 0
    batches_done: int = 0  # in the present epoch
    loss_sums: list[float] = [0.0] * len(LOSSES)  # over those batches
    epochs: list[Epoch] = []

    @property
    def epochs_since_best(self) -> int:
        """Up to the last epoch that was validated."""
        validated = [(epoch.validation, n) for n, epoch in enumerate(self.epochs) if epoch.validation is not None]
        return validated[-1][1] - min(validated)[1] if validated else 0


class Checkpoint:
    """One file, which also holds the averaging window: the weights at the end of each of the last epochs."""

    def __init__(self, folder: Path, network: Network, optimiser: Optimiser, settings: Training) -> None:
        self._path, self._network, self._optimiser = folder / "checkpoint.safetensors", network, optimiser
        self._window: deque[Tensor] = deque(maxlen=settings.average_last)
        self._seconds = settings.checkpoint_seconds
        self._due_at = time.monotonic() + self._seconds

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due_at

    def save(self, place: Place) -> None:
        started = time.monotonic()
        tensors = {
            **{f"network/{name}": value for name, value in self._network.state_dict().items()},
            **{f"optimiser/{name}": value for name, value in self._optimiser.state().items()},
            **{f"window/{number}": weights for number, weights in enumerate(self._window)},
            "place": torch.frombuffer(bytearray(place.model_dump_json().encode()), dtype=torch.uint8),
        }
        write_tensors(self._path, tensors)
        now = time.monotonic()
        self._due_at = now + (self._seconds and max(self._seconds, (now - started) / MOST_TIME_SAVING))

    def restore(self) -> Place:
        if not self._path.exists():
            return Place()
        tensors, device = read_tensors(self._path), self._network.embedding.weight.device

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        self._network.load_state_dict(under("network/"))
        self._optimiser.load(under("optimiser/"))
        self._window.extend(tensors[f"window/{n}"].to(device, copy=True) for n in range(len(under("window/"))))
        return Place.model_validate_json(tensors["place"].numpy().tobytes())

    def add_to_window(self) -> None:
        self._window.append(flatten(list(self._network.state_dict().values())))

    def load_average(self, epochs: int) -> None:
        """Into the network. Early epochs would spoil a short run's mean, so it covers at most the last third."""
        mean = torch.stack(list(self._window)[-math.ceil(epochs / 3) :]).mean(dim=0)
        fill_from(mean, list(self._network.state_dict().values()))
