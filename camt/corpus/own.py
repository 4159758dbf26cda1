"""A user's own corpus: a table, or files with a line for each row."""

from collections.abc import Mapping
from pathlib import Path

from camt.corpus.audit import fault_of
from camt.corpus.reading import make_row
from camt.corpus.splitting import split_rows
from camt.corpus.table import table_with
from camt.errors import UserError
from camt.schemas.recipe import Audit, Corpus
from camt.schemas.rows import LINKING, Row
from camt.storage.items import ItemCache
from camt.storage.lines import read_aligned, read_lines

SPLIT_NAMES = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "dev": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
ORDER = ("train", "val", "test", LINKING)


def own_files(corpus: Corpus) -> dict[str, Path]:
    named = {"path": corpus.path, "target_path": corpus.target_path, "pictures_path": corpus.pictures_path}
    for key, path in named.items():
        needed = key == "path" or (key == "target_path" and corpus.name == "lines")
        if (path or needed) and not (path and path.is_file()):
            raise UserError(f"corpus.{key}: {path or 'it is not set, and'} is not a file.")
    return {key: path for key, path in named.items() if path}


def read_own(corpus: Corpus) -> list[Row]:
    """With no hashes yet, and no split unless a column gives it. Blank rows are no rows."""
    files = own_files(corpus)
    if corpus.name == "lines":
        texts = read_aligned([files["path"], files["target_path"]])
        pictures = read_lines(files["pictures_path"]) if corpus.pictures_path else [""] * len(texts)
        if len(pictures) < len(texts) or any(pictures[len(texts) :]):
            raise UserError(f"{corpus.pictures_path} has {len(pictures):,} lines, and {corpus.path} {len(texts):,}.")
        cells = [(n + 1, [*pair, pictures[n], ""]) for n, pair in enumerate(texts)]
    else:
        names = [corpus.source_column or corpus.source, corpus.target_column or corpus.target]
        optional = [corpus.picture_column, corpus.split_column]
        table = table_with(files["path"], corpus.sheet, [*names, *filter(None, optional)])
        cells = list(table.columns([*names, *optional]))
    rows = []
    for line, (source, target, picture, split) in cells:
        if not (source or target):
            continue
        if corpus.split_column and split.lower() not in SPLIT_NAMES:
            raise UserError(f"{corpus.path}, row {line}: the split is {split!r}. Write train, val or test.")
        rows.append(Row("", SPLIT_NAMES.get(split.lower(), ""), line, source, target, picture or None, None))
    if not rows:
        raise UserError(f"{corpus.path} has no rows.")
    return rows


def complete(rows: list[Row], hashes: Mapping[str, str], corpus: Corpus, audit: Audit, memory: ItemCache) -> list[Row]:
    """With their pictures' hashes and their splits. A split column with no `val` has that taken from `train`."""
    rows = [make_row(r.split, r.line, r.source, r.target, r.picture, hashes.get(r.picture or "")) for r in rows]
    if not any(row.split == "val" for row in rows):
        # A test row is never set aside, so an unusable row is not made one.
        drawn = [r for r in rows if r.split != "test" and not (fault_of(r.source, audit) or fault_of(r.target, audit))]
        test_share = 0 if corpus.split_column else corpus.test_share
        by_line = {row.line: row for row in split_rows(drawn, corpus.val_share, test_share, memory)}
        rows = [by_line.get(row.line) or row._replace(split=row.split or "train") for row in rows]
    return sorted(rows, key=lambda row: ORDER.index(row.split))
