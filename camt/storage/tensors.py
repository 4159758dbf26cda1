"""Tensors on disk, as safetensors. The library loads late, so that `training` imports without it."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from camt.storage.files import whole


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    try:
        with whole(path) as temporary:
            save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, temporary)
    except SafetensorError as error:  # its word for a full disk
        raise OSError(f"{path}: {error}") from None


def read_tensors(path: Path) -> dict[str, Tensor]:
    from safetensors.torch import load_file

    return load_file(path)
