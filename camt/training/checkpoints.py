"""All that a run needs to go on as if it had never stopped."""

from pathlib import Path

import torch
from pydantic import BaseModel
from torch import Tensor

from camt.models.network import Network
from camt.models.objective import LOSSES
from camt.schemas.results import Epoch
from camt.storage.tensors import read_tensors, write_tensors
from camt.training.optimiser import Optimiser


class Place(BaseModel):
    """Where training stands. The rate follows from `step`, and the order of rows and the patience from `epochs`."""

    step: int = 0
    batches_done: int = 0  # in the present epoch
    loss_sums: list[float] = [0.0] * len(LOSSES)  # over those batches
    epochs: list[Epoch] = []

    @property
    def epochs_since_best(self) -> int:
        losses = [epoch.validation for epoch in self.epochs]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


class Checkpoints:
    """One checkpoint, and beside it the averaging window: the weights at the end of each of the last epochs."""

    def __init__(self, folder: Path, network: Network, optimiser: Optimiser, window: int) -> None:
        self._folder, self._network, self._optimiser, self._window = folder, network, optimiser, window
        self._path = folder / "checkpoint.safetensors"
        self._on_gpu = network.embedding.weight.is_cuda

    def save(self, place: Place) -> None:
        tensors = {
            **{f"network/{name}": value for name, value in self._network.state_dict().items()},
            **{f"optimiser/{name}": value for name, value in self._optimiser.state().items()},
            "random/cpu": torch.get_rng_state(),
            "place": torch.frombuffer(bytearray(place.model_dump_json().encode()), dtype=torch.uint8),
        }
        if self._on_gpu:
            tensors["random/cuda"] = torch.cuda.get_rng_state()
        write_tensors(self._path, tensors)
        # Only now can no resumed run want them.
        for path in set(self._folder.glob("epoch-*.safetensors")) - set(self._window_paths(place)):
            path.unlink()

    def restore(self) -> Place:
        if not self._path.exists():
            return Place()
        tensors = read_tensors(self._path)

        def under(prefix: str) -> dict[str, Tensor]:
            return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

        self._network.load_state_dict(under("network/"))
        self._optimiser.load(under("optimiser/"))
        torch.set_rng_state(tensors["random/cpu"])
        if self._on_gpu and "random/cuda" in tensors:
            torch.cuda.set_rng_state(tensors["random/cuda"])
        return Place.model_validate_json(tensors["place"].numpy().tobytes())

    def add_to_window(self, place: Place) -> None:
        write_tensors(self._window_paths(place)[-1], self._network.state_dict())

    def average(self, place: Place) -> dict[str, Tensor]:
        paths = self._window_paths(place)
        sums: dict[str, Tensor] = {}
        for path in paths:
            for name, value in read_tensors(path).items():
                sums[name] = value.double() + sums.get(name, 0)
        return {name: (total / len(paths)).float() for name, total in sums.items()}

    def _window_paths(self, place: Place) -> list[Path]:
        numbers = range(1, len(place.epochs) + 1)[-self._window :]
        return [self._folder / f"epoch-{number}.safetensors" for number in numbers]
