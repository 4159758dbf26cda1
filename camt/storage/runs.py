"""Versions of a recipe's result: NAME@N and NAME@latest."""

import re
from datetime import UTC, datetime

from camt.errors import UserError
from camt.schemas.manifest import Run
from camt.schemas.recipe import NAME_PATTERN, Recipe
from camt.storage.files import read_json, write_json
from camt.storage.store import Artifact, Store


def list_runs(store: Store, name: str = "*") -> list[Run]:
    runs = (read_json(path, Run) for path in (store.root / "runs").glob(f"{name}/[0-9]*.json"))
    return sorted(runs, key=lambda run: (run.name, run.number))


def record_run(store: Store, recipe: Recipe, artifacts: dict[str, str]) -> Run:
    """A new version, unless the latest one holds these artifacts already."""
    with store.lock(f"runs-{recipe.name}"):
        earlier = list_runs(store, recipe.name)
        if earlier and artifacts.items() <= earlier[-1].artifacts.items():
            return earlier[-1]
        run = Run(
            name=recipe.name,
            number=earlier[-1].number + 1 if earlier else 1,
            created=datetime.now(UTC),
            recipe=recipe.model_dump(mode="json"),
            artifacts=artifacts,
        )
        write_json(store.root / "runs" / run.name / f"{run.number}.json", run)
        return run


def find_run(store: Store, label: str, stage: str | None = None) -> Run:
    """With a stage, `latest` is the newest version that has it, so a dataset rebuild hides no model."""
    match = re.fullmatch(rf"({NAME_PATTERN})(?:@(latest|\d+))?", label)
    if not match:
        raise UserError(f"{label} does not name a version. Write NAME@N or NAME@latest; `camt ls` lists them.")
    runs = [run for run in list_runs(store, match[1]) if match[2] in (None, "latest", str(run.number))]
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
