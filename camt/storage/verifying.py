"""Finding what is damaged in a store, and putting it out of the way so that the next run rebuilds it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from camt.progress import Progress, in_batches
from camt.schemas.manifest import Manifest, Run
from camt.storage.files import file_digest, read_json
from camt.storage.runs import Aliases
from camt.storage.store import Store

REBUILDABLE_ITEMS = ("embeddings", "file-hashes", "readable")


class Damage(NamedTuple):
    path: Path
    why: str
    rebuildable: bool = True


def find_damage(store: Store, progress: Progress) -> list[Damage]:
    found = list(_damaged_shards(store, progress))
    lost = {damage.path for damage in found}
    for (folder,) in in_batches(sorted(store.root.glob("artifacts/*/*")), 1, "checking artifacts", progress):
        if why := _fault_of(folder) or (folder.parent.name == "features" and _lost_shard(store, folder, lost)):
            found.append(Damage(folder, why))
    for path in sorted(store.root.glob("runs/*/[!.]*.json")):
        try:
            (Aliases if path.stem == "aliases" else Run).model_validate_json(path.read_bytes())
        except ValidationError:
            found.append(Damage(path, "cannot be read", rebuildable=path.stem != "aliases"))
    for path in sorted(store.root.glob("items/*.sqlite")):
        if not _sound(path):
            found.append(Damage(path, "fails SQLite's check", path.stem in REBUILDABLE_ITEMS))
    return found


def set_aside(store: Store, damage: Damage) -> None:
    """Nothing is deleted. A version's file stays in its folder, which keeps its number taken."""
    relative = damage.path.relative_to(store.root)
    place = damage.path.with_suffix(".damaged") if relative.parts[0] == "runs" else store.root / "damaged" / relative
    while place.exists():
        place = place.with_name(f"{place.name}-again")
    place.parent.mkdir(parents=True, exist_ok=True)
    damage.path.rename(place)


def shards_of(store: Store, features: Path) -> set[Path]:
    """Those that a features artifact points into."""
    return {store.root / name for name in pq.read_table(features / "index.parquet")["shard"].unique().to_pylist()}


def _fault_of(folder: Path) -> str | None:
    try:
        manifest = read_json(folder / "manifest.json", Manifest)
    except (OSError, ValidationError):
        return "its manifest cannot be read"
    for name, expected in manifest.files.items():
        if not (folder / name).is_file():
            return f"{name} is missing"
        if file_digest(folder / name) != expected:
            return f"{name} has changed"
    return None


def _lost_shard(store: Store, folder: Path, damaged: set[Path]) -> str | None:
    lost = any(shard in damaged or not shard.is_file() for shard in shards_of(store, folder))
    return "a shard that it points into is damaged or gone" if lost else None


def _damaged_shards(store: Store, progress: Progress) -> Iterator[Damage]:
    for (path,) in in_batches(sorted(store.root.glob("features/*/*.parquet")), 1, "checking features", progress):
        try:
            pq.ParquetFile(path, page_checksum_verification=True).read()
        except (OSError, pa.ArrowException):
            yield Damage(path, "cannot be read, or fails its checksum")


def _sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            return database.execute("PRAGMA quick_check").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        return False
