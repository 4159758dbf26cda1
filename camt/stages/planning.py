"""What a run would reuse, and what it would build and why."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from camt.errors import examples
from camt.progress import Progress, silent
from camt.schemas.manifest import Identity
from camt.schemas.recipe import Recipe
from camt.stages.changes import changed_settings
from camt.stages.stage import Job, Stage
from camt.storage.runs import list_runs
from camt.storage.store import Artifact, Store


class Step(NamedTuple):
    action: Literal["reuse", "build", "skip", "depends"]
    reason: str = ""
    artifact: Artifact | None = None


def plan(recipe: Recipe, store: Store, stages: Sequence[Stage], progress: Progress = silent) -> dict[str, Step]:
    steps: dict[str, Step] = {}
    for stage in stages:
        upstream = {name: artifact for name in stage.needs if (artifact := steps[name].artifact)}
        awaited = [name for name in stage.needs if steps[name].action in ("build", "depends")]
        job = Job(recipe, store, upstream, progress)
        if not stage.wanted(recipe):
            step = Step("skip", "the recipe does not use it")
        elif awaited and not any((store.root / "artifacts" / stage.name).glob("*")):
            step = Step("build", "not built before")
        elif awaited:
            step = Step("depends", f"is built if what it reads of {', '.join(awaited)} changes")
        elif obstacle := stage.obstacle(job):
            step = Step("build", obstacle)
        elif artifact := store.find(identity := stage.identity(job)):
            step = Step("reuse", artifact=artifact)
        else:
            step = Step("build", _difference(identity, store, recipe.name))
        steps[stage.name] = step
    return steps


def _difference(identity: Identity, store: Store, name: str) -> str:
    keys = [run.artifacts[identity.stage] for run in list_runs(store, name) if identity.stage in run.artifacts]
    earlier = store.open(identity.stage, keys[-1]) if keys else None
    if earlier is None:
        return "not built before"
    if earlier.manifest.version != identity.version:
        return "this release of camt builds it differently"
    settings = changed_settings(earlier.manifest.settings, identity.settings)
    changes = [f"{key}: {old} → {new}" for key, (old, new) in settings.items()]
    before, now = earlier.manifest.inputs, identity.inputs
    changes += [f"{key} changed" for key in before | now if before.get(key) != now.get(key)]
    return examples(changes)
