"""Reading text that holds one sentence a line."""

import gzip
import unicodedata
import zlib
from collections.abc import Sequence
from pathlib import Path

from camt.errors import UserError


def split_lines(data: bytes, origin: object) -> list[str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{origin}, line {line}, is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise UserError(f"{origin} holds NUL characters, as UTF-16 does. Save the file as UTF-8.")
    if "\n" not in text and "\r" in text.strip():
        raise UserError(f"{origin} ends its lines with CR alone. Save the file with LF or CRLF.")
    # Not splitlines(), which also splits at U+2028 and U+0085 and so shifts every later row.
    text = unicodedata.normalize("NFC", text)
    return [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []


def read_lines(path: Path) -> list[str]:
    try:
        data = path.read_bytes()
        return split_lines(gzip.decompress(data) if path.suffix == ".gz" else data, path)
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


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
