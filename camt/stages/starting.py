"""The earlier model that `training.start_from` names."""

from camt.errors import UserError, examples
from camt.schemas.recipe import Recipe
from camt.schemas.results import ModelSettings
from camt.stages.changes import changed_settings
from camt.stages.stage import Job
from camt.storage.files import read_json
from camt.storage.runs import artifact_of, find_run
from camt.storage.store import Artifact, Store


def pinned(recipe: Recipe, store: Store) -> Recipe:
    """With the version's number, since an alias may move during the run and after it."""
    if not recipe.training.start_from:
        return recipe
    label = find_run(store, recipe.training.start_from, "model").label
    return recipe.model_copy(update={"training": recipe.training.model_copy(update={"start_from": label})})


def starting_model(job: Job) -> Artifact | None:
    if not (label := job.recipe.training.start_from):
        return None
    run = find_run(job.store, label, "model")
    artifact = artifact_of(job.store, run, "model")
    earlier = Recipe.model_validate(run.recipe)
    pictures = (
        job.recipe.objective.uses_pictures
        and read_json(artifact.path / "settings.json", ModelSettings).blueprint.feature_width
    )
    fixed: dict[str, set[str]] = {
        "corpus": {"source", "target"},
        "subwords": {"lowercase"},
        "model": {"layers", "width", "feed_forward", "heads", "norm"},
        "features": {"encoder", "model", "revision"} if pictures else set(),
    }
    if changed := changed_settings(
        *(recipe.model_dump(mode="json", include=fixed) for recipe in (earlier, job.recipe))
    ):
        differences = examples([f"{key} is {old} there" for key, (old, _) in changed.items()])
        raise UserError(
            f"Training cannot start from {run.label}: {differences}. Match it, or unset training.start_from."
        )
    return artifact


def starting_parts(job: Job, name: str) -> dict[str, str]:
    earlier = starting_model(job)
    return {f"an earlier model/{name}": earlier.part(name)} if earlier else {}
