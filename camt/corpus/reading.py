"""From a corpus's files to rows."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from camt.corpus.layouts import SplitFiles
from camt.errors import UserError, examples
from camt.schemas.recipe import Corpus
from camt.schemas.rows import Row
from camt.storage.files import digest
from camt.storage.lines import read_aligned, read_lines


def make_row(split: str, line: int, source: str, target: str, picture: str | None, picture_hash: str | None) -> Row:
    return Row(digest([source, target, picture_hash])[:20], split, line, source, target, picture, picture_hash)


def picture_names(path: Path) -> list[str]:
    return [_picture_name(line) for line in read_lines(path)]


def read_rows(splits: Mapping[str, SplitFiles], hashes: Mapping[str, str] | None) -> list[Row]:
    """`hashes` holds the pictures that were found, by name. With None, pictures are left out altogether."""
    rows = []
    for split, files in splits.items():
        fields = read_aligned(files[:2] if hashes is None else files)
        for line, (source, target, *listed) in enumerate(fields, 1):
            name = _picture_name(listed[0]) if listed else None
            rows.append(make_row(split, line, source, target, name, hashes.get(name) if hashes and name else None))
    return rows


def settle_missing_pictures(rows: list[Row], corpus: Corpus) -> list[Row]:
    # In a user's own corpus, a row may well name none.
    missing = [row for row in rows if row.picture_hash is None and (row.picture or not corpus.own)]
    if missing and corpus.missing_images == "error":
        counts = ", ".join(f"{split} {count:,}" for split, count in Counter(row.split for row in missing).items())
        named = [f"{row.picture or 'no name'} ({row.split} line {row.line})" for row in missing[:4]]
        raise UserError(
            f"{len(missing):,} of {len(rows):,} rows have no picture in {corpus.images} ({counts}): {examples(named)}. "
            "Add the pictures, or set corpus.missing_images to `text` (use the rows without) or `drop`."
        )
    if not any(row.picture_hash for row in rows if row.split == "train"):
        raise UserError(
            f"No training picture is in {corpus.images}; the first should be {rows[0].picture if rows else 'listed'}. "
            "Check corpus.images, or use a text-only recipe."
        )
    dropped = set(missing) if corpus.missing_images == "drop" else set()
    return [row for row in rows if row not in dropped] if dropped else rows


def _picture_name(line: str) -> str:
    # Multi30K's mscoco names end in #number, the caption's id.
    name, mark, number = line.rpartition("#")
    return name if mark and number.isdigit() else line
