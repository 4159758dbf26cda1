"""Versions of a recipe's result: NAME@N, NAME@latest and aliases such as NAME@production."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from pydantic import JsonValue, RootModel, ValidationError

from camt.errors import UserError
from camt.schemas.manifest import Run
from camt.schemas.recipe import NAME_PATTERN
from camt.storage.files import read_json, write_json
from camt.storage.store import Artifact, Store

ALIAS_PATTERN = r"[a-z][a-z0-9-]{0,39}"
Aliases = RootModel[dict[str, int]]


def run_path(store: Store, name: str, number: int) -> Path:
    return store.root / "runs" / name / f"{number}.json"


def list_runs(store: Store, name: str = "*") -> list[Run]:
    runs = []
    for path in (store.root / "runs").glob(f"{name}/[0-9]*.json"):
        try:
            runs.append(read_json(path, Run))
        except ValidationError:
            raise UserError(f"{path} is damaged. Run `camt verify`, and then this again.") from None
    return sorted(runs, key=lambda run: (run.name, run.number))


def holds(run: Run, artifacts: Mapping[str, str]) -> bool:
    """Files that are saved again with the same rows give another corpus and the same audit, and are no change."""
    compared = {stage: key for stage, key in artifacts.items() if stage != "corpus" or "audit" not in artifacts}
    return compared.items() <= run.artifacts.items()


def record_run(
    store: Store,
    name: str,
    recipe: dict[str, JsonValue],
    artifacts: dict[str, str],
    changes_since: Callable[[Run], str | None] = lambda earlier: None,
) -> Run:
    """A new version, unless the latest one holds these artifacts already."""
    with store.lock(f"runs-{name}"):
        earlier = list_runs(store, name)
        if earlier and holds(earlier[-1], artifacts):
            return earlier[-1]
        # A version that was found damaged keeps its number.
        taken = (int(path.name.partition(".")[0]) for path in (store.root / "runs" / name).glob("[0-9]*"))
        run = Run(
            name=name,
            number=max(taken, default=0) + 1,
            created=datetime.now(UTC),
            recipe=recipe,
            artifacts=artifacts,
            changes=changes_since(earlier[-1]) if earlier else None,
        )
        write_json(run_path(store, run.name, run.number), run)
        return run


def aliases_of(store: Store, name: str) -> dict[str, int]:
    path = store.root / "runs" / name / "aliases.json"
    try:
        return read_json(path, Aliases).root if path.is_file() else {}
    except ValidationError:
        raise UserError(f"{path} is damaged. Remove it, and give the aliases again with `camt alias`.") from None


def set_alias(store: Store, name: str, alias: str, number: int | None) -> None:
    """None removes it."""
    if alias == "latest" or not re.fullmatch(ALIAS_PATTERN, alias):
        raise UserError(f"{alias} cannot be an alias. Use lower-case letters, digits and dashes, as in production.")
    with store.lock(f"runs-{name}"):
        aliases = {key: value for key, value in (aliases_of(store, name) | {alias: number}).items() if value}
        write_json(store.root / "runs" / name / "aliases.json", Aliases(aliases))


def find_run(store: Store, label: str, stage: str | None = None) -> Run:
    """With a stage, `latest` is the newest version that has it, so a dataset rebuild hides no model."""
    match = re.fullmatch(rf"({NAME_PATTERN})(?:@({ALIAS_PATTERN}|\d+))?", label)
    if not match:
        raise UserError(f"{label} does not name a version. Write NAME@N or NAME@latest; `camt ls` lists them.")
    wanted = str(aliases_of(store, match[1]).get(match[2], match[2] or "latest"))
    runs = [run for run in list_runs(store, match[1]) if wanted in ("latest", str(run.number))]
    if not runs:
        raise UserError(f"No {label} in the store {store.root}. `camt ls` lists its versions; --store names another.")
    having = [run for run in runs if stage is None or stage in run.artifacts]
    if not having:
        raise UserError(f"{runs[-1].label} has no stage {stage}. It has: {', '.join(runs[-1].artifacts)}.")
    return having[-1]


def artifact_of(store: Store, run: Run, stage: str) -> Artifact:
    artifact = store.open(stage, run.artifacts[stage])
    if artifact is None:
        raise UserError(f"The {stage} of {run.label} is gone from {store.root}. Run its recipe again to rebuild it.")
    return artifact
