"""Paid or slow items, cached one by one across artifacts: replies, embeddings, file hashes."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from camt.progress import Progress, in_batches, silent
from camt.storage.files import file_digest
from camt.storage.store import Store


class ItemCache:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._path = store.root / "items" / f"{name}.sqlite"

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        if not self._path.exists():
            return {}
        found: dict[str, bytes] = {}
        with self._connect() as database:
            for batch in in_batches(list(keys), 900, "", silent):
                marks = ",".join("?" * len(batch))
                found.update(database.execute(f"SELECT key, value FROM items WHERE key IN ({marks})", batch))
        return found

    def values(self) -> list[bytes]:
        if not self._path.exists():
            return []
        with self._connect() as database:
            return [value for (value,) in database.execute("SELECT value FROM items ORDER BY key")]

    def put(self, items: Mapping[str, bytes]) -> None:
        """All are stored or none, and they are on disk when this returns."""
        if not items:
            return
        self._store.create()
        self._path.parent.mkdir(exist_ok=True)
        with self._connect() as database, database:
            database.executemany("INSERT OR REPLACE INTO items VALUES (?, ?)", items.items())

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=600)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS items (key TEXT PRIMARY KEY, value BLOB)")
                yield database
        except sqlite3.DatabaseError as error:  # a full disk, or a damaged file
            raise OSError(f"{self._path}: {error}") from None


def file_hashes(store: Store, paths: Mapping[str, str | Path], progress: Progress = silent) -> dict[str, str]:
    """SHA-256 of each file, by its name in `paths`. A file is read again only if its size or times have changed."""
    cache = ItemCache(store, "file-hashes")
    stamps = {}
    for name, path in paths.items():
        status = os.stat(path)  # noqa: PTH116 (a Path for each of 30,000 pictures costs more than the call)
        stamps[name] = f"{os.fspath(path)!a}|{status.st_size}|{status.st_mtime_ns}|{status.st_ctime_ns}"
    known = cache.get(stamps.values())
    unknown = [(stamp, paths[name]) for name, stamp in stamps.items() if stamp not in known]
    for batch in in_batches(unknown, 1000, "hashing files", progress):
        hashed = {stamp: file_digest(Path(path)).encode() for stamp, path in batch}
        cache.put(hashed)
        known |= hashed
    return {name: known[stamp].decode() for name, stamp in stamps.items()}
