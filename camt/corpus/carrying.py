"""Numbers, names, codes and unknown characters go round the model, as marks that it has learnt to put in place.

A small model cannot be trusted to spell out what it has seldom seen. What is carried is learnt from the training rows.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import regex

from camt.corpus.exact import LETTER, UNSPACED
from camt.schemas.manifest import Record
from camt.storage.files import lot

MARKS = [chr(0xE000 + number) for number in range(24)]  # private use
FAMILIAR = 10  # occurrences, from which a word is left to the model
EVIDENCE = 30  # rare names
PRACTICE = 0.03  # of the training rows get a mark that stands for nothing, so that every corpus has some
EDGE = rf"[^\s{UNSPACED}[\p{{P}}--[&@#%]]]"  # a span starts and ends with no punctuation of the sentence
SPAN = regex.compile(
    rf"\d+(?=(?:[.,]\d+)*(?![.,]?{EDGE}))|{EDGE}(?:[^\s{UNSPACED}]*{EDGE})?|(?P<unspaced>[{UNSPACED}])|\S", regex.V1
)
IS_LETTER = regex.compile(LETTER, regex.V1).match
IS_WORD = regex.compile(r"[\p{L}\p{M}]+(?:['’-][\p{L}\p{M}]+)*|\p{P}").fullmatch
LETTERS = regex.compile(rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+", regex.V1)
JOINED_WORDS = regex.compile(r"[\p{L}\p{M}]+(?:['’/,-][\p{L}\p{M}]+)*").fullmatch
DECIMAL = regex.compile(rf"[\d{''.join(MARKS)}][.,]|[.,][\d{''.join(MARKS)}]").fullmatch
Carried = dict[str, str]  # mark: the text that it stands for


class Carrier(Record):
    characters: str  # all that the training sources have
    kinds: list[str]  # of unfamiliar spans that are carried
    exceptions: list[str]  # spans that training saw treated otherwise than their kind
    words: list[str]  # that training saw translated, the commonest first

    @classmethod
    def learn(cls, pairs: Sequence[tuple[str, str]]) -> "Carrier":
        seen, copied = Counter[str](), Counter[str]()
        for source, target in pairs:
            for span in {match[0] for match in SPAN.finditer(source)}:
                seen[span] += 1
                copied[span] += _place_of(span, target) is not None
        # Rare capitalised words inside a sentence tell how an unseen one is likely to be treated. They are kept
        # unless the rows show otherwise, as with German nouns, or with names that are put into another script.
        first = {source.partition(" ")[0] for source, _ in pairs}
        rare = (span for span, count in seen.items() if count == 1 and span not in first and span.lower() not in seen)
        kept = [copied[span] for span in rare if _kind(span) == "name"]
        kinds = ["number", "code", *(["name"] if len(kept) < EVIDENCE or sum(kept) >= len(kept) / 4 else [])]

        def carried(span: str) -> bool:
            kind = _kind(span)
            if kind in ("number", "code"):  # unless it is often translated
                return seen[span] < 3 or 2 * copied[span] > seen[span]
            return kind == "name" and seen[span] < FAMILIAR and copied[span] == seen[span]

        exceptions = sorted(span for span in seen if carried(span) != (_kind(span) in kinds))
        words = [word for span, _ in seen.most_common() if not carried(span) for word in LETTERS.findall(span)]
        characters = "".join(sorted({character for source, _ in pairs for character in source} - set(MARKS)))
        return cls(characters=characters, kinds=kinds, exceptions=exceptions, words=list(dict.fromkeys(words)))

    def hide(self, source: str, target: str | None = None) -> tuple[str, str, Carried]:
        """Both texts with marks in place. In training, with a target, only what stands in both is hidden."""
        first = 0 if target is None else int(lot(source) * len(MARKS))  # so that every mark gets its practice
        marks = MARKS[first:] + MARKS[:first]
        pieces, done, carried = list[str](), 0, Carried()
        source, capitals = unicodedata.normalize("NFC", source), source.isupper()
        source = (
            SPAN.sub(lambda span: self._as_known(span[0], capitals) or span[0], source) if target is None else source
        )
        for start, end in self._spans(source):
            place = None if target is None else _place_of(source[start:end], target, _in_a_decimal(source, start, end))
            if len(carried) < len(marks) and (target is None or place is not None):
                carried[mark := marks[len(carried)]] = source[start:end]
                pieces += [source[done:start], mark]
                done = end
                if target is not None and place is not None:
                    target = target[:place] + mark + target[place + end - start :]
        source = "".join(pieces) + source[done:]
        if target is not None and not carried and (drawn := lot("practice", source)) < PRACTICE:
            form = "{mark} {text}" if drawn < PRACTICE / 2 else "{text} {mark}"
            source, target = (form.format(mark=marks[0], text=text) for text in (source, target))
        return source, target or "", carried

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Those to carry. A run of unknown Chinese or Japanese characters is one."""
        held: tuple[int, int] | None = None
        for match in SPAN.finditer(text):
            unknown = not self._known.issuperset(match[0])
            if held and not (unknown and match["unspaced"] and match.start() == held[1]):
                yield held
                held = None
            if unknown and match["unspaced"]:
                held = held[0] if held else match.start(), match.end()
            elif not self._as_known(match[0]) and (
                unknown or (_kind(match[0]) in self.kinds) != (match[0] in self._exceptions)
            ):
                yield match.span()
        if held:
            yield held

    def _as_known(self, span: str, among_capitals: bool = False) -> str | None:
        """Known words in another letter case, or joined, are no name or code: they are written as in training."""
        forms = [self._forms.get(word) or self._forms.get(word.lower()) for word in LETTERS.findall(span)]
        if span in self._exceptions or not (JOINED_WORDS(span) and forms and all(forms)):
            return None
        if span.isupper() and not among_capitals and max(map(len, LETTERS.findall(span))) < 4:  # as US, or S/M
            return None
        written = iter(forms)
        return LETTERS.sub(lambda _: next(written), span if "’" in self._known else span.replace("’", "'"))

    @cached_property
    def _forms(self) -> dict[str, str]:
        return {word.lower(): word for word in reversed(self.words)} | {word: word for word in self.words}

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.characters)

    @cached_property
    def _exceptions(self) -> frozenset[str]:
        return frozenset(self.exceptions)


def restore(translation: str, carried: Carried) -> str:
    """Each mark once. One that the model left out goes at the end, and one that it made up is dropped."""
    unplaced = dict(carried)
    text = regex.sub(f"[{''.join(MARKS)}]", lambda mark: unplaced.pop(mark[0], ""), translation)
    return " ".join([*text.split(), *(span for span in unplaced.values() if _place_of(span, text) is None)])


def _kind(span: str) -> str:
    if any(map(str.isdigit, span)):
        return "number"
    if not IS_WORD(span) or span in "&@#%":
        return "code"
    return "word" if span == span.lower() else "name"


def _place_of(span: str, text: str, decimal: tuple[bool, bool] = (False, False)) -> int | None:
    """Where it stands whole, and not in a longer word. The 5 of `2.5` is looked for in a decimal first."""
    places, place = [], text.find(span)
    while place >= 0:
        before, after = text[place - 1 : place] if place else "", text[place + len(span) :][:1]
        if not (IS_LETTER(before) and IS_LETTER(span[0])) and not (IS_LETTER(after) and IS_LETTER(span[-1])):
            places.append(place)
        place = text.find(span, place + 1)
    return min(places, key=lambda start: _in_a_decimal(text, start, start + len(span)) != decimal, default=None)


def _in_a_decimal(text: str, start: int, end: int) -> tuple[bool, bool]:
    return bool(DECIMAL(text[max(0, start - 2) : start])), bool(DECIMAL(text[end : end + 2]))
