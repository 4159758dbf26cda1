"""What differs between two versions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pydantic import JsonValue

from camt.schemas.manifest import describe
from camt.schemas.rows import Row
from camt.storage.store import Store


def changed_settings(
    old: Mapping[str, JsonValue], new: Mapping[str, JsonValue]
) -> dict[str, tuple[JsonValue, JsonValue]]:
    before, after = dict(_flat(old)), dict(_flat(new))
    return {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}


def describe_changes(store: Store, old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """Of the rows and pictures, between two versions' artifacts. None if there are none."""
    if old.get("corpus") == new.get("corpus"):
        return None
    from camt.storage.tables import read_table

    corpora = [found for keys in (old, new) if (found := store.open("corpus", keys.get("corpus", "absent")))]
    if len(corpora) < 2:
        return "not known, since a corpus is gone from the store"
    counts = count_changes(*(read_table(corpus.path / "rows.parquet", Row) for corpus in corpora))
    return describe({what: count for what, count in counts.items() if count}) or None


def count_changes(old: Sequence[Row], new: Sequence[Row]) -> dict[str, int]:
    """A row is known by its content. One that keeps its source, its target or its picture's name has changed."""
    gone, come = _unmatched(old, new, "id"), _unmatched(new, old, "id")
    unmatched = len(come)
    for field in ("source", "target", "picture"):
        gone, come = _unmatched(gone, come, field), _unmatched(come, gone, field)
    before, after = ({row.picture: row.picture_hash for row in rows if row.picture_hash} for rows in (old, new))
    return {
        "rows added": len(come),
        "rows changed": unmatched - len(come),
        "rows removed": len(gone),
        "pictures added": len(after.keys() - before.keys()),
        "pictures changed": sum(before[name] != after[name] for name in before.keys() & after.keys()),
        "pictures removed": len(before.keys() - after.keys()),
    }


def _unmatched(rows: Sequence[Row], others: Sequence[Row], field: str) -> list[Row]:
    spare, left = Counter((row.split, getattr(row, field)) for row in others if getattr(row, field)), []
    for row in rows:
        spare[key := (row.split, getattr(row, field))] -= 1
        if spare[key] < 0:
            left.append(row)
    return left


def _flat(settings: Mapping[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, JsonValue]]:
    for key, value in settings.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
