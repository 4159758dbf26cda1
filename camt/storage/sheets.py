"""The cells of a table as text, row by row: CSV, TSV, Excel, JSONL or Parquet. Nothing is taken for a number."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from camt.errors import UserError
from camt.storage.lines import clean, opened, text_lines

SEPARATORS = ",;\t|"
WORKBOOKS, RECORDS = (".xlsx", ".xlsm", ".xls", ".ods"), (".jsonl", ".ndjson", ".parquet")
TABLES = (".csv", ".tsv", *WORKBOOKS, *RECORDS)
TOP_ROWS = 200  # the header is among these
NOT_TEXT = "\0"  # stands for a list, an object or bytes
Cells = tuple[int, list[str]]  # the row's number, as the user's program shows it


class Reading(NamedTuple):
    """One way to read a file: a sheet of a workbook, or text with one of the separators."""

    path: Path
    sheet: str | None = None
    separator: str = ""

    def top(self) -> list[Cells]:
        """A wrong separator may well break the quoting, so this forgives what `rows` does not."""
        rows = _separated(self.path, self.separator, strict=False) if self.separator else self.rows()
        return list(islice(rows, TOP_ROWS))

    def rows(self) -> Iterator[Cells]:
        if self.sheet is not None:
            return _sheet(self.path, self.sheet)
        if self.separator:
            quoted = self.separator != "\t" or _quotes_fields(self.path)
            return _separated(self.path, self.separator, strict=True, quoted=quoted)
        return _parquet(self.path) if self.path.suffix.lower() == ".parquet" else _json_lines(self.path)


def readings(path: Path, sheet: str | None) -> list[Reading]:
    if not path.is_file():
        raise UserError(f"{path} is not a file.")
    if path.suffix.lower() in RECORDS:
        return [Reading(path)]
    if path.suffix.lower() not in WORKBOOKS:
        return [Reading(path, separator=separator) for separator in SEPARATORS]
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        names = CalamineWorkbook.from_path(path).sheet_names
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook: {error}. Save it again.") from None
    if not (chosen := [name for name in names if sheet is None or name.casefold() == sheet.casefold()]):
        raise UserError(f"{path} has no sheet {sheet}. It has: {', '.join(names)}.")
    return [Reading(path, name) for name in chosen]


def _separated(path: Path, separator: str, strict: bool, quoted: bool = True) -> Iterator[Cells]:
    for number, cells in _raw(path, separator, strict, quoted):
        if strict and any(_swallows_rows(cell, separator, len(cells)) for cell in cells):
            raise UserError(
                f"{path}, row {number}: a quotation mark that is not closed takes in the rows below. Close it."
            )
        yield number, _texts(cells)


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    first, *rest = cell.split("\n")
    return bool(rest[:-1]) and separator in first and all(line.count(separator) == width - 1 for line in rest[:-1])


def _raw(path: Path, separator: str, strict: bool, quoted: bool) -> Iterator[Cells]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    with opened(path) as stream:
        lines = text_lines(stream, path, newline="")
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=strict, skipinitialspace=True)
        number = 0
        try:
            for number, cells in enumerate(reader, 1):
                yield number, cells
        except csv.Error as error:
            if strict:
                raise UserError(
                    f"{path}, row {number + 1}: {error}. A cell that starts with a quotation mark must end with one, "
                    "and have those inside it doubled."
                ) from None


def _quotes_fields(path: Path) -> bool:
    """Spreadsheets quote the fields of tab-separated text. Scripts do not, and a quotation mark is then just text."""
    try:
        return not any("\t" in cell and "\n" in cell for _, cells in _raw(path, "\t", True, True) for cell in cells)
    except UserError:  # if it also has quotation marks doubled, it is a spreadsheet's, and broken
        return any(re.search(r'^".*"".*"$', cell) for _, cells in _raw(path, "\t", True, False) for cell in cells)


def _sheet(path: Path, name: str) -> Iterator[Cells]:
    from python_calamine import CalamineWorkbook

    rows = (
        CalamineWorkbook.from_path(path)
        .get_sheet_by_name(name, load_merged_cells=False)
        .to_python(skip_empty_area=False)
    )
    return enumerate(map(_texts, rows), 1)


def _parquet(path: Path) -> Iterator[Cells]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        yield 0, _texts(file.schema_arrow.names)
        rows = (list(row.values()) for batch in file.iter_batches(1024) for row in batch.to_pylist())
        yield from enumerate(map(_texts, rows), 1)
    except pa.ArrowException as error:
        raise UserError(f"{path} cannot be read as Parquet: {error}") from None


def _json_lines(path: Path) -> Iterator[Cells]:
    names = list(dict.fromkeys(name for _, record in _records(path) for name in record))
    yield 0, _texts(names)
    for number, record in _records(path):
        yield number, _texts([record.get(name) for name in names])


def _records(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    with opened(path) as stream:
        for number, line in enumerate(text_lines(stream, path), 1):
            try:
                record = json.loads(line, parse_float=str) if line.strip() else {}
                json.dumps(record, ensure_ascii=False).encode()  # half a surrogate pair is no text
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise UserError(f"{path}, line {number}, is not a JSON object. JSONL has one on each line.")
            yield number, record


def _texts(cells: Sequence[object]) -> list[str]:
    return list(map(_text, cells))


def _text(cell: object) -> str:
    """A line break in a cell is a space. A workbook's 7 comes as 7.0."""
    match cell:
        case list() | dict() | bytes():
            return NOT_TEXT
        case float() if cell.is_integer():
            return str(int(cell))
    return "" if cell is None or cell != cell else clean(" ".join(str(cell).split()))
