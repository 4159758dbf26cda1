"""A language pair's sentences to tokens and back: by Moses, as in the papers, or exactly, with carried spans."""

from pathlib import Path

from camt.corpus import exact
from camt.corpus.carrying import Carried, Carrier, restore
from camt.storage.files import read_json

CARRIER_FILE = "carried.json"


class Tokeniser:
    def __init__(self, source: str, target: str, lowercase: bool, folder: Path) -> None:
        """It is exact if `folder`, the subwords' or a model's, says what to carry."""
        self._lowercase, self._carrier = lowercase, None
        if (folder / CARRIER_FILE).exists():
            self._carrier = read_json(folder / CARRIER_FILE, Carrier)
        else:
            from camt.corpus.moses import Moses  # slow to import

            self._source, self._target = Moses(source, lowercase), Moses(target, lowercase)

    def source(self, text: str) -> tuple[str, Carried]:
        if not self._carrier:
            return self._source.tokenise(text), {}
        hidden, _, carried = self._carrier.hide(self._cased(text))
        return exact.tokenise(hidden), carried

    def pair(self, source: str, target: str) -> tuple[str, str]:
        if not self._carrier:
            return self._source.tokenise(source), self._target.tokenise(target)
        source, target, _ = self._carrier.hide(self._cased(source), self._cased(target))
        return exact.tokenise(source), exact.tokenise(target)

    def question(self, text: str) -> str:
        return exact.tokenise(self._cased(text)) if self._carrier else self._source.tokenise(text)

    def translation(self, tokenised: str, carried: Carried) -> str:
        return restore(exact.detokenise(tokenised), carried) if self._carrier else self._target.detokenise(tokenised)

    def _cased(self, text: str) -> str:
        return text.lower() if self._lowercase else text
