"""Tables of texts to translate, and of their translations."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from camt.corpus.table import likeliest_table, table_with
from camt.errors import UserError, examples
from camt.schemas.recipe import MAX_CHARACTERS
from camt.schemas.results import ModelSettings
from camt.starter.columns import Columns, is_heading
from camt.vision.folder import PictureFolder

if TYPE_CHECKING:
    from camt.translator import Hypothesis

Rows = Iterable[tuple[str, str | Path | None]]


def table_rows(
    path: Path, sheet: str | None, column: str | None, pictures: str | None, images: Path | None, model: ModelSettings
) -> tuple[str, Rows]:
    """The columns that are read, in words, and the rows. Every row is checked before the first is translated."""
    table = table_with(path, sheet, [column]) if column else likeliest_table(path, sheet, is_heading)
    columns = Columns(table, header_is_sure=bool(column))
    column = column or columns.only(columns.to_translate(model.source), "the text", "--column NAME").heading
    if pictures is None and model.features and columns.pictures:
        pictures = columns.only(columns.pictures, "the pictures", "--picture-column NAME").heading
    folder, faults = PictureFolder(images or path.parent), list[str]()
    for number, (text, name) in table.columns([column, pictures]):
        if name and not folder.find(name):
            faults.append(f"row {number}: {name} is not in {folder.root}")
        if len(text) > MAX_CHARACTERS:
            faults.append(f"row {number} has over {MAX_CHARACTERS:,} characters")
    if faults:
        raise UserError(f"{path}: {examples(faults, 20)}. Mend them, or give the pictures' folder with --images.")
    chosen = f"the column {column}, {f'with {pictures}' if pictures else 'without pictures'}"
    return chosen, (
        (text, folder.find(name) if name else None) for _, (text, name) in table.columns([column, pictures])
    )


def write_table(
    file: TextIO, found: Iterable[tuple[tuple[str, object], list["Hypothesis"]]], separator: str, header: bool
) -> None:
    writer = csv.writer(file, delimiter=separator)
    file.write("\ufeff")  # without it, Excel takes the file for the machine's old encoding
    if header:
        writer.writerow(["source", "translation"])
    for (source, _), (best,) in found:
        # A spreadsheet would run a cell that starts like a formula.
        writer.writerow([f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in (source, best.text)])
