"""A trained model, ready to translate."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from camt.corpus.bpe import Segmenter
from camt.corpus.moses import Moses
from camt.corpus.vocabulary import Vocabulary
from camt.errors import UserError
from camt.models.features import FeatureTable
from camt.models.loading import load_network
from camt.models.search import Source, translate_ids
from camt.progress import Progress, in_batches, silent
from camt.schemas.recipe import MAX_CHARACTERS, Decoding
from camt.storage.runs import artifact_of, find_run
from camt.storage.store import Store
from camt.vision.catalogue import weights_of

if TYPE_CHECKING:
    from camt.vision.encoders import PictureEncoder

CHUNK = 1024  # sentences whose features are in memory at once


class Translator:
    def __init__(self, folder: Path, decoding: Decoding) -> None:
        self._network, self.settings = load_network(folder)
        self._decoding = decoding
        self._source = Moses(self.settings.source, self.settings.lowercase)
        self._target = Moses(self.settings.target, self.settings.lowercase)
        self._segmenter = Segmenter((folder / "codes.txt").read_bytes().decode())
        self._vocabulary = Vocabulary.read(folder / "vocabulary.json")

    @classmethod
    def load(cls, model: str | Path, store: str | Path | None = None) -> Self:
        """`model` is NAME@VERSION, which decodes as its recipe did, or a model's folder."""
        if Path(model, "weights.safetensors").is_file():
            return cls(Path(model), Decoding())
        opened = Store(store)
        run = find_run(opened, str(model), "model")
        return cls(artifact_of(opened, run, "model").path, Decoding.model_validate(run.recipe["decoding"]))

    def translate(self, texts: Sequence[str], images: Sequence[str | Path | None] | None = None) -> list[str]:
        """A translation for each text. `images` has a file, or None, for each."""
        if isinstance(texts, str) or isinstance(images, str | Path):
            raise UserError("translate takes a list of texts and a list of images, even for one sentence.")
        pictures = [str(image) if image else None for image in images or [None] * len(texts)]
        if len(pictures) != len(texts):
            raise UserError(f"{len(texts)} texts, but {len(pictures)} images. Give an image or None for each text.")
        for number, text in enumerate(texts, 1):
            if len(text) > MAX_CHARACTERS:
                raise UserError(f"Text {number} has over {MAX_CHARACTERS:,} characters. Split it into sentences.")
        translations = []
        for chunk in in_batches(list(zip(texts, pictures, strict=True)), CHUNK, "translating", silent):
            features = self._features(sorted({picture for _, picture in chunk if picture}))
            translations += self.translate_with(chunk, features)
        return translations

    def translate_with(
        self, rows: Sequence[tuple[str, str | None]], features: FeatureTable | None, progress: Progress = silent
    ) -> list[str]:
        """Each row is a text, and None or its picture's key in `features`."""
        sources = [Source(self._ids(text), picture) for text, picture in rows]
        found = translate_ids(self._network, sources, features, self._decoding, progress)
        return [self._target.detokenise(self._vocabulary.decode(ids)) for ids in found]

    def _ids(self, text: str) -> tuple[int, ...]:
        return tuple(self._vocabulary.encode(self._segmenter.pieces(self._source.tokenise(text))))

    def _features(self, paths: list[str]) -> FeatureTable | None:
        if not paths:
            return None
        from camt.vision.pictures import open_picture

        for path in paths:  # before the encoder's slow load
            if not Path(path).is_file():
                raise UserError(f"The picture {path} does not exist.")
        return FeatureTable(paths, np.concatenate(list(self._encoder.encode([*map(Path, paths)], open_picture))))

    @cached_property
    def _encoder(self) -> "PictureEncoder":
        from camt.vision.encoders import PictureEncoder

        if self.settings.features is None:
            raise UserError("This model translates from text alone. Leave the picture out.")
        if (weights := weights_of(self.settings.features)).identity(None) != self.settings.encoder_weights:
            raise UserError(f"{weights.name} no longer holds the encoder that this model was trained on. Restore it.")
        return PictureEncoder(self.settings.features)
