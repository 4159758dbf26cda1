"""Digests, and writes that are whole or absent."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from camt.errors import UserError

M = TypeVar("M", bound=BaseModel)
CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


def digest(value: object) -> str:
    """SHA-256 of canonical JSON."""
    return hashlib.sha256(CANONICAL.encode(value).encode()).hexdigest()


def lot(*values: object) -> float:
    """A number in [0, 1) that depends on these values alone, for samples that stay put as a corpus grows."""
    return int(digest(values)[:13], 16) / 16**13


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yields a temporary name to write, and renames it to `path` once synced. One writer at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.partial")
    try:
        yield temporary
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def new_path(path: Path) -> Iterator[Path]:
    """Yields a temporary name for a user's file or folder, which replaces nothing and appears only when whole."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise UserError(f"{path} exists already. Name another, or remove it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".camt-") as folder:
        yield Path(folder, "new")
        Path(folder, "new").rename(path)


def write_json(path: Path, record: BaseModel) -> None:
    with whole(path) as temporary:
        temporary.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_json(path: Path, kind: type[M]) -> M:
    return kind.model_validate_json(path.read_bytes())


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="")
