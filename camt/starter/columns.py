"""What each column of a table holds, judged by its heading and its first cells."""

import re
from collections.abc import Callable
from typing import NamedTuple

from camt.corpus.own import SPLIT_NAMES
from camt.corpus.table import Table
from camt.errors import UserError
from camt.starter.languages import language_named, language_of_script

PICTURE = re.compile(r"\.(jpe?g|png|webp|gif|bmp|tiff?|avif)$", re.IGNORECASE)
PICTURE_HEADING = re.compile(r"(image|img|photo|foto|picture|bild)s?([ _-]?(file|name|path|url|id))*", re.IGNORECASE)
ROLES = {
    "source": ("source", "src", "original", "caption", "text", "title", "name"),
    "target": ("target", "tgt", "translation", "translated"),
}


def is_heading(cell: str) -> bool:
    return len(cell.split()) < 4 and bool(language_named(cell) or any(Column(cell, []).plays(role) for role in ROLES))


class Column(NamedTuple):
    heading: str
    cells: list[str]  # the first that are filled

    @property
    def language(self) -> str | None:
        return language_named(self.heading) or language_of_script("".join(self.cells))

    def mostly(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        return sum(bool(test(cell)) for cell in self.cells) > share * len(self.cells)

    def plays(self, role: str) -> bool:
        return any(word in ROLES[role] for word in re.findall("[a-z]+", self.heading.lower()))


class Columns:
    def __init__(self, table: Table, header_is_sure: bool) -> None:
        self._path, (start, headings) = table.reading.path, table.header
        like_a_row = any(PICTURE.search(heading) or len(heading.split()) > 5 for heading in headings)
        if not (header_is_sure or any(map(is_heading, headings))) and (like_a_row or len(headings) == 1):
            raise UserError(f"{self._path} seems to have no header. Add a first row that names its columns.")
        rows = [cells for number, cells in table.reading.top() if number > start]
        self.all = [
            Column(heading, [cells[place] for cells in rows if cells[place:] and cells[place]])
            for place, heading in enumerate(headings)
            if heading
        ]
        self.pictures = [column for column in self.all if column.mostly(PICTURE.search)] or [
            column
            for column in self.all
            if PICTURE_HEADING.fullmatch(column.heading) and not column.mostly(lambda cell: " " in cell)
        ]
        self.splits = [column for column in self.all if column.mostly(lambda cell: cell.lower() in SPLIT_NAMES)]
        self.texts = [column for column in self.all if column not in self.pictures + self.splits and _is_text(column)]

    def named(self, heading: str) -> Column:
        for column in self.all:
            if column.heading.casefold() == heading.casefold():
                return column
        raise UserError(f"{self._path} has no column {heading}. It has: {', '.join(c.heading for c in self.all)}.")

    def only(self, candidates: list[Column], what: str, remedy: str) -> Column:
        if len(candidates) != 1:
            listed = ", ".join(column.heading for column in candidates or self.all)
            raise UserError(
                f"{self._path}: it is not clear which column has {what} (of {listed}). Say so with {remedy}."
            )
        return candidates[0]

    def to_translate(self, language: str) -> list[Column]:
        """Every text that is not plainly a translation, since a wrong guess would go unnoticed."""
        free = [column for column in self.texts if column.plays("source") or not column.plays("target")]
        return [column for column in free if column.language in (language, None)] or free

    def side(self, role: str, language: str | None, taken: Column | None = None) -> list[Column]:
        """The candidates for the source or the target, by the first clue that leaves any."""
        free = [column for column in self.texts if column != taken]
        if of_the_language := [column for column in free if language and column.language == language]:
            return of_the_language
        translations = [column for column in free if column.plays("target") and not column.plays("source")]
        if role == "target" and translations:
            return translations
        free = [column for column in free if column not in translations]
        with_a_language = [column for column in free if column.language]
        if len(with_a_language) >= (1 if taken or translations else 2):
            free = with_a_language
        return playing if len(playing := [column for column in free if column.plays(role)]) == 1 else free


def _is_text(column: Column) -> bool:
    worded = column.mostly(lambda cell: " " in cell and re.search(r"[^\W\d]{2}", cell), 0.2)
    labelled = column.language or column.plays("source") or column.plays("target")
    return bool(worded or (labelled and column.mostly(lambda cell: re.search(r"[^\W\d]", cell))))
