"""A trained model, ready to translate."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from camt.corpus.codec import Codec
from camt.errors import UserError
from camt.models.features import FeatureTable
from camt.models.loading import load_network
from camt.models.search import Source, search_ids
from camt.progress import Progress, silent
from camt.schemas.recipe import MAX_CHARACTERS, Decoding
from camt.storage.files import read_json
from camt.storage.runs import artifact_of, find_run
from camt.storage.store import Store
from camt.vision.catalogue import weights_of

if TYPE_CHECKING:
    from camt.vision.encoders import PictureEncoder

CHUNK = 1024  # sentences that are in memory at once, with their features
DECODING_FILE, BUNDLED_ENCODER = "decoding.json", "encoder"  # in an exported model
SAFE_ENDINGS = (".json", ".safetensors")
Picture = str | Path | None


class Hypothesis(NamedTuple):
    text: str
    score: float  # the log-probability, over the length to the power of the length penalty
    tokenised: str  # as the model wrote it


class Translator:
    def __init__(self, folder: Path, decoding: Decoding) -> None:
        self.network, self.settings = load_network(folder)
        self.codec = Codec(folder, self.settings)
        self._folder, self._decoding = folder, decoding

    @classmethod
    def load(cls, model: str | Path, store: str | Path | None = None) -> Self:
        """`model` is NAME@VERSION or a model's folder."""
        if Path(model, "weights.safetensors").is_file():
            exported = Path(model, DECODING_FILE)
            return cls(Path(model), read_json(exported, Decoding) if exported.is_file() else Decoding())
        if "/" in str(model):
            raise UserError(f"{model} is not a model's folder: it has no weights.safetensors.")
        opened = Store(store)
        run = find_run(opened, str(model), "model")
        return cls(artifact_of(opened, run, "model").path, Decoding.model_validate(run.recipe["decoding"]))

    def translate(self, texts: Sequence[str], images: Sequence[Picture] | None = None) -> list[str]:
        """A translation for each text. `images` has a file, or None, for each."""
        return [best.text for (best,) in self.n_best(texts, images, 1)]

    def n_best(
        self, texts: Sequence[str], images: Sequence[Picture] | None = None, n: int = 5
    ) -> list[list[Hypothesis]]:
        """For each text up to `n` hypotheses, the best first."""
        if isinstance(texts, str) or isinstance(images, str | Path):
            raise UserError("translate takes a list of texts and a list of images, even for one sentence.")
        if images is not None and len(images) != len(texts):
            raise UserError(f"{len(texts)} texts, but {len(images)} images. Give an image or None for each text.")
        for number, text in enumerate(texts, 1):  # before any is translated
            _check(number, text)
        return list(self.stream(zip(texts, [None] * len(texts) if images is None else images, strict=True), n))

    def stream(self, rows: Iterable[tuple[str, Picture]], n: int = 1, chunk: int = CHUNK) -> Iterator[list[Hypothesis]]:
        """`n_best` for any number of (text, picture), in their order and in constant memory."""
        if not 1 <= n <= self._decoding.beam:
            raise UserError(f"This model's beam is {self._decoding.beam}, so it gives from 1 to that many hypotheses.")
        checked = (
            (_check(number, text), str(image) if image else None) for number, (text, image) in enumerate(rows, 1)
        )
        while some := list(islice(checked, chunk)):
            yield from self.search(some, self._features(sorted({picture for _, picture in some if picture})), n)

    def search(
        self,
        rows: Sequence[tuple[str, str | None]],
        features: FeatureTable | None,
        n: int = 1,
        progress: Progress = silent,
    ) -> list[list[Hypothesis]]:
        """Each row is a text, and None or its picture's key in `features`."""
        encoded = {text: self.codec.source(text) for text, _ in rows}
        sources = [Source(encoded[text][0], picture) for text, picture in rows]
        hypotheses = []
        for (text, _), found in zip(
            rows, search_ids(self.network, sources, features, self._decoding, n, progress), strict=True
        ):
            written = [(self.codec.vocabulary.decode(ids), score) for ids, score in found]
            plain = self.codec.tokeniser.translation
            hypotheses.append([Hypothesis(plain(tokens, encoded[text][1]), score, tokens) for tokens, score in written])
        return hypotheses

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

        if (features := self.settings.features) is None:
            raise UserError("This model translates from text alone. Leave the picture out.")
        if (bundled := self._folder / BUNDLED_ENCODER).is_dir():
            if unsafe := [
                path for path in bundled.iterdir() if path.suffix not in SAFE_ENDINGS and path.name[0] != "."
            ]:
                raise UserError(f"{unsafe[0]} is no part of an exported model, and could be a pickle. Remove it.")
            return PictureEncoder(features.model_copy(update={"model": str(bundled.resolve()), "revision": None}))
        if (weights := weights_of(features)).identity(None) != self.settings.encoder_weights:
            raise UserError(f"{weights.name} no longer holds the encoder that this model was trained on. Restore it.")
        return PictureEncoder(features)


def _check(number: int, text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"Text {number:,} has over {MAX_CHARACTERS:,} characters. Split it into sentences.")
    return text
