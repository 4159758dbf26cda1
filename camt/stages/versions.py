"""A finished version, opened as the job that made it."""

from pathlib import Path

from camt.schemas.manifest import Run
from camt.schemas.recipe import Recipe
from camt.stages.stage import Job
from camt.storage.runs import artifact_of
from camt.storage.store import Store


def job_of(store: Store, run: Run, images: Path | None = None) -> Job:
    """`images` is where the pictures are now, if they have moved."""
    recipe = Recipe.model_validate(run.recipe)
    if images:
        recipe = recipe.model_copy(update={"corpus": recipe.corpus.model_copy(update={"images": images})})
    return Job(recipe, store, {stage: artifact_of(store, run, stage) for stage in run.artifacts})
