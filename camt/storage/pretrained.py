"""Pretrained models: which weights, and taking turns with them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from camt.errors import UserError
from camt.storage.files import digest, file_digest
from camt.storage.items import file_hashes
from camt.storage.store import Store

# Stages run side by side, but their models take turns: one batch already uses every core, and transformers
# patches torch for the whole process while it imports and loads.
TURN = threading.RLock()

REVISIONS = {
    "facebook/vit-mae-base": "25b184bea5538bf5c4c852c79d221195fdd2778d",
    "google/vit-base-patch16-224": "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
    "timm/ViT-B-16-SigLIP": "41f575766f40e752fdd1383e9565b7f02388c1c4",
    "Salesforce/blip-image-captioning-base": "82a37760796d32b1411fe092ab5d4e227313294b",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}


class Weights(NamedTuple):
    name: str  # on the hub, or a folder
    revision: str | None  # None for a folder

    def identity(self, store: Store | None) -> str:
        """What stands for these weights in a key: never a path. A store remembers a folder's hashes."""
        if self.revision:
            return f"{self.name}@{self.revision}"
        paths = {path.name: path for path in Path(self.name).iterdir() if path.is_file()}
        return digest(file_hashes(store, paths) if store else {name: file_digest(path) for name, path in paths.items()})


def weights_named(name: str, revision: str | None = None) -> Weights:
    if (folder := Path(name).expanduser()).is_dir() and name not in REVISIONS:
        return Weights(str(folder.resolve()), None)
    if revision := revision or REVISIONS.get(name):
        return Weights(name, revision)
    raise UserError(
        f"The model {name} is not a folder. If it is on the Hugging Face hub, set `revision` beside `model` "
        "to its commit, so that cached results cannot outlive the weights that made them."
    )


@contextmanager
def loading(weights: Weights) -> Iterator[None]:
    with TURN:
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except OSError as error:
            cause = str(error).strip().partition("\n")[0]
            raise UserError(f"Cannot load {weights.name}: {cause} Check its name and your connection.") from None
