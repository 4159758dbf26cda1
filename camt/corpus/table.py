"""A user's table: finding its header, and reading the columns that a recipe names."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from camt.errors import UserError
from camt.storage.sheets import NOT_TEXT, Cells, Reading, readings


class Table(NamedTuple):
    reading: Reading
    header: Cells

    def columns(self, names: Sequence[str | None]) -> Iterator[Cells]:
        """Those cells of each row below the header, blank rows too. A name of None gives blanks."""
        start, headings = self.header[0], [*map(_folded, self.header[1])]
        for name in filter(None, names):
            if headings.count(_folded(name)) != 1:
                count = "two columns" if _folded(name) in headings else "no column"
                raise UserError(f"{self.reading.path} has {count} named {name}. It has: {', '.join(self.header[1])}.")
        places = [headings.index(_folded(name)) if name else None for name in names]
        for number, cells in self.reading.rows():
            if number <= start or [*map(_folded, cells)] == headings:  # files that were joined repeat it
                continue
            if self.reading.separator and any(cells[len(headings) :]):
                raise UserError(
                    f"{self.reading.path}, row {number}, has {len(cells)} cells, and the header {len(headings)}. "
                    f"Put quotation marks around any cell that holds {self.reading.separator!r}."
                )
            chosen = [cells[place] if place is not None and place < len(cells) else "" for place in places]
            if NOT_TEXT in chosen:
                raise UserError(
                    f"{self.reading.path}, row {number}: {names[chosen.index(NOT_TEXT)]} is a list or an object."
                )
            yield number, chosen


def table_with(path: Path, sheet: str | None, names: Sequence[str]) -> Table:
    """The header is the first row that has all these names, in any letter case."""
    wanted = {_folded(name) for name in names}
    found = [
        Table(reading, header)
        for reading in readings(path, sheet)
        if (header := next((row for row in reading.top() if wanted <= {*map(_folded, row[1])}), None))
    ]
    if not found:
        headings = ", ".join(likeliest_table(path, sheet).header[1])
        raise UserError(f"{path} has no header with {', '.join(names)}. Its columns seem to be: {headings}.")
    _refuse_several_sheets(found)
    return max(found, key=lambda table: len(table.header[1]))


def likeliest_table(path: Path, sheet: str | None, is_heading: Callable[[str], object] = lambda cell: False) -> Table:
    """For a file whose columns nobody has named: the reading in which most rows are as wide as the header."""
    found = []
    for reading in readings(path, sheet):
        rows = [row for row in reading.top() if any(row[1])]
        filled = sorted(sum(map(bool, cells)) for _, cells in rows)
        # A title or a note above the header fills fewer cells than a usual row, or at least is no heading.
        if rows[1:]:
            full = [row for row in rows if sum(map(bool, row[1])) >= filled[len(filled) // 2]]
            header = next((row for row in full[:5] if len([*filter(is_heading, row[1])]) > 1), full[0])
            fitting = sum(len(cells) == len(header[1]) for _, cells in rows) / len(rows)
            found.append(((len(header[1]) > 1 and fitting > 0.5, fitting), Table(reading, header)))
    if not found:
        raise UserError(f"{path} has no rows. A table has a header, and a row for each caption.")
    _refuse_several_sheets([table for (wide, _), table in found if wide])
    return max(found, key=lambda candidate: candidate[0])[1]


def _refuse_several_sheets(tables: Sequence[Table]) -> None:
    if len(sheets := [table.reading.sheet for table in tables if table.reading.sheet]) > 1:
        raise UserError(
            f"{tables[0].reading.path} has tables on the sheets {', '.join(sheets)}. "
            "Name one, with corpus.sheet or, to translate, --sheet."
        )


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())
