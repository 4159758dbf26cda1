"""Reading text that holds one sentence a line."""

import gzip
import io
import json
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from camt.errors import UserError

LONGEST_LINE = 10_000_000
NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # NUL, or a byte that could not be decoded


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def text_lines(stream: Any, origin: object, newline: str = "\n") -> Iterator[str]:
    """UTF-8 or UTF-16. A line ends at LF, never at U+2028 or U+0085, which would shift every later row."""
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), "surrogateescape", newline)
    try:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
            if NOT_TEXT.search(line):
                raise UserError(f"{origin}, line {number}, is not UTF-8. Save the file as UTF-8.")
            if number == 1 and "\n" not in line and "\r" in line.strip():
                raise UserError(f"{origin} ends its lines with CR alone. Save the file with LF or CRLF.")
            if len(line) == LONGEST_LINE:
                raise UserError(f"{origin}, line {number}, has over {LONGEST_LINE:,} characters.")
            yield line
    except UnicodeError:
        raise UserError(f"{origin} is cut short, or is not text. Save it again, as UTF-8.") from None


def clean(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def read_lines(path: Path) -> list[str]:
    with opened(path) as stream:
        return [clean(line) for line in text_lines(stream, path)]


def read_aligned(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """Rows from files that hold a field each. Blank lines after the last row do not count."""
    columns = [read_lines(path) for path in paths]
    filled = [next((n for n in range(len(lines), 0, -1) if lines[n - 1]), 0) for lines in columns]
    if len(set(filled)) > 1:  # even if blank lines make up the number: a lost line would shift every later row
        counts = "; ".join(f"{path} has {count:,}" for path, count in zip(paths, filled, strict=True))
        raise UserError(
            f"Files that should have a line for each row differ in length: {counts}. "
            "Look for a lost line, a title, a blank line or a line break inside a sentence."
        )
    return list(zip(*(lines[: filled[0]] for lines in columns), strict=True))
