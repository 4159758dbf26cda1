"""A trained network from a model's folder."""

from pathlib import Path

from camt.device import best_device
from camt.models.network import Network
from camt.schemas.results import ModelSettings
from camt.storage.files import read_json
from camt.storage.tensors import read_tensors


def load_network(folder: Path) -> tuple[Network, ModelSettings]:
    settings = read_json(folder / "settings.json", ModelSettings)
    network = Network(settings.blueprint)
    network.load_state_dict(read_tensors(folder / "weights.safetensors"))
    return network.eval().to(best_device()), settings
