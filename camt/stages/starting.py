"""The earlier model that `training.start_from` names."""

from camt.errors import UserError, examples
from camt.schemas.recipe import REFERENCES, Recipe
from camt.schemas.results import ModelSettings
from camt.stages.changes import changed_settings
from camt.stages.stage import Job
from camt.storage.files import read_json
from camt.storage.runs import artifact_of, find_run
from camt.storage.store import Artifact, Store


def pinned(recipe: Recipe, store: Store) -> Recipe:
    """With the numbers of the versions that it names, since an alias may move during the run and after it."""
    for section, key, stage in REFERENCES:
        if label := getattr(settings := getattr(recipe, section), key):
            numbered = settings.model_copy(update={key: find_run(store, label, stage).label})
            recipe = recipe.model_copy(update={section: numbered})
    return recipe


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
        "subwords": {"lowercase", "tokeniser"},
        "model": {"layers", "width", "feed_forward", "heads", "norm", "distance_penalty"},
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


def starting_parts(job: Job, *names: str) -> dict[str, str]:
    earlier = starting_model(job)
    return {f"an earlier model/{name}": earlier.part(name) for name in names} if earlier else {}
