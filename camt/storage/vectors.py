"""Embeddings, each computed once for good."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from camt.progress import Progress, in_batches
from camt.storage.files import digest
from camt.storage.items import ItemCache
from camt.storage.pretrained import Weights
from camt.storage.store import Store

Vectors = NDArray[np.float32]
BATCH = 128


class Embeddings:
    def __init__(self, store: Store, weights: Weights, progress: Progress) -> None:
        self._cache, self._progress = ItemCache(store, "embeddings"), progress
        self._model = weights if weights.revision else weights.identity(store)

    def of(self, items: Sequence[str], kind: str, embed: Callable[[list[str]], Vectors], size: int = BATCH) -> Vectors:
        """Of unit length. `embed` is called only for what is new."""
        keys = {item: digest([self._model, kind, item]) for item in items}
        known = self._cache.get(keys.values())
        new = sorted((item for item, key in keys.items() if key not in known), key=lambda item: (len(item), item))
        for batch in in_batches(new, size, kind, self._progress):
            embedded = {keys[item]: vector.tobytes() for item, vector in zip(batch, embed(list(batch)), strict=True)}
            self._cache.put(embedded)
            known |= embedded
        vectors = np.stack([np.frombuffer(known[keys[item]], np.float32) for item in items])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
