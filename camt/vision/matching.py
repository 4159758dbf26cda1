"""Texts and pictures in CLIP's one space. The model loads only if something is new."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from camt.progress import Progress
from camt.schemas.recipe import Features
from camt.schemas.rows import FeatureLocation
from camt.storage.pretrained import TURN
from camt.storage.store import Store, Work
from camt.storage.vectors import Embeddings, Vectors
from camt.vision.catalogue import weights_of
from camt.vision.shards import read_features

if TYPE_CHECKING:
    from camt.vision.clip import Clip

Locate = Callable[[Sequence[str]], list[FeatureLocation]]


class Matcher:
    def __init__(self, store: Store, clip: Features, locate: Locate, work: Work, progress: Progress) -> None:
        """A picture's vector comes from its features under `clip`, which the features stage may share."""
        self._store, self._features, self._locate, self._work = store, clip, locate, work
        self._embeddings = Embeddings(store, weights_of(clip), progress)

    def texts(self, texts: Sequence[str]) -> Vectors:
        return self._embeddings.of(texts, "CLIP on text", self._read_texts)

    def pictures(self, hashes: Sequence[str]) -> Vectors:
        return self._embeddings.of(hashes, "CLIP on pictures", self._project_pictures, len(hashes))

    def _read_texts(self, texts: list[str]) -> Vectors:
        import torch

        with TURN, torch.inference_mode():
            model = self._clip.model
            ids = self._clip.tokenise(texts).to(model.text_projection.device)
            # The text side is causal, so the padding up to 77 tokens changes nothing and is most of the work.
            length = int(ids.argmax(dim=1).max()) + 1
            states = model.token_embedding(ids[:, :length]) + model.positional_embedding[:length]
            states = model.ln_final(model.transformer(states, attn_mask=model.attn_mask[:length, :length]))
            return (states[torch.arange(len(ids)), ids.argmax(dim=1)] @ model.text_projection).cpu().numpy()

    def _project_pictures(self, hashes: list[str]) -> Vectors:
        locations = self._locate(hashes)
        states = np.array(read_features(self._store.root, locations, self._work.units / "clip.npy")[:, 0], np.float32)
        return states @ self._clip.model.visual.proj.detach().cpu().numpy()

    @cached_property
    def _clip(self) -> "Clip":
        from camt.device import best_device
        from camt.vision.clip import load_clip

        clip = load_clip(weights_of(self._features))
        clip.model.to(best_device())
        return clip
