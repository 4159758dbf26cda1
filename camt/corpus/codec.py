"""Text as a trained model reads and writes it."""

from pathlib import Path

from camt.corpus.bpe import Segmenter
from camt.corpus.carrying import Carried
from camt.corpus.tokeniser import Tokeniser
from camt.corpus.vocabulary import Vocabulary
from camt.schemas.results import ModelSettings


class Codec:
    def __init__(self, folder: Path, settings: ModelSettings) -> None:
        self.tokeniser = Tokeniser(settings.source, settings.target, settings.lowercase, folder)
        self.vocabulary = Vocabulary.read(folder / "vocabulary.json")
        self._segmenter, self._mask = Segmenter((folder / "codes.txt").read_bytes().decode()), settings.mask

    def source(self, text: str) -> tuple[tuple[int, ...], Carried]:
        tokenised, carried = self.tokeniser.source(text)
        return tuple(self.vocabulary.encode(self._segmenter.pieces(tokenised, self._mask))), carried

    def pair(self, source: str, target: str) -> tuple[list[int], list[int]]:
        source, target = self.tokeniser.pair(source, target)
        pieces = self._segmenter.pieces
        return self.vocabulary.encode(pieces(source, self._mask)), self.vocabulary.encode(pieces(target))
