"""What no kept version needs. Replies, verdicts and the other items are never garbage."""

import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from camt.schemas.manifest import Run
from camt.schemas.recipe import REFERENCES
from camt.storage.runs import aliases_of, list_runs, run_path
from camt.storage.store import Store
from camt.storage.verifying import shards_of


class Garbage(NamedTuple):
    path: Path
    what: str
    size: int


def find_garbage(store: Store, keep: int | None, beside_a_run: bool) -> list[Garbage]:
    """With `keep`, only that many of each name's latest versions are kept for their own sake."""
    runs = list_runs(store)
    kept = _kept(store, runs, keep)
    found = {run_path(store, run.name, run.number): f"version {run.label}" for run in runs if run.label not in kept}
    needed = {store.path(*entry) for run in runs if run.label in kept for entry in run.artifacts.items()}
    versioned = {store.path(*entry) for run in runs for entry in run.artifacts.items()}
    # What is in no version may be that run's, which would need it to resume. Artifacts go before their shards.
    candidates = [path for path in store.root.glob("artifacts/*/*") if path in versioned or not beside_a_run]
    found |= {path: "artifact of no kept version" for path in candidates if path not in needed}
    indexes = [path for path in needed if path.parent.name == "features"]
    if not beside_a_run and all(path.is_dir() for path in indexes):  # a lost index is rebuilt from its shards
        shards = {shard for path in indexes for shard in shards_of(store, path)}
        found |= {path: "features of no kept version" for path in store.root.glob("features/*/*") if path not in shards}
    if not beside_a_run:
        found |= dict.fromkeys(store.root.glob("work/*/*"), "unfinished work")
    found |= dict.fromkeys(store.root.glob("damaged/*"), "set aside by verify")
    return [Garbage(path, what, _size(path)) for path, what in found.items()]


def delete(garbage: Garbage) -> None:
    if garbage.path.is_dir():
        (garbage.path / "manifest.json").unlink(missing_ok=True)  # first, so that half an artifact is none
        shutil.rmtree(garbage.path)
    else:
        garbage.path.unlink()


def _kept(store: Store, runs: list[Run], keep: int | None) -> set[str]:
    by_name, kept = defaultdict(list), list[Run]()
    for run in runs:
        by_name[run.name].append(run)
    for name, versions in by_name.items():
        aliased = aliases_of(store, name).values()
        kept += versions[-keep:] if keep else versions
        kept += [run for run in versions if run.number in aliased]
        kept += [run for run in versions if "model" in run.artifacts][-1:]  # what NAME@latest translates with
    trials = {str(label) for run in kept if isinstance(named := run.recipe.get("runs"), list) for label in named}
    kept += [run for run in runs if run.label in trials]
    sections = ((run.recipe.get(section), key) for run in kept for section, key, _ in REFERENCES)
    return {run.label for run in kept} | {str(part.get(key)) for part, key in sections if isinstance(part, dict)}


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file())
