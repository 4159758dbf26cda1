"""The flows. Each takes a recipe's name or file and a flat mapping of overrides, such as {"training.seed": 2}."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runtime import deployment

from camt.errors import UserError
from camt.schemas.loading import load_recipe
from camt.stages.pipeline import DATASET, PIPELINE, TRAINING, stages_until
from camt.stages.planning import plan
from camt.stages.running import Runner, Summary
from camt.stages.stage import Stage
from camt.storage.store import Store
from camt.tasks.stages import run_as_tasks

Overrides = dict[str, Any] | None


@flow(name="camt-pipeline", flow_run_name="{recipe}")
def pipeline(recipe: str, overrides: Overrides = None, store: str | None = None, until: str | None = None) -> Summary:
    """Every stage, from the corpus to the report."""
    return _run(stages_until(until), recipe, overrides, store)


@flow(name="camt-dataset", flow_run_name="{recipe}")
def dataset(recipe: str, overrides: Overrides = None, store: str | None = None) -> Summary:
    """Corpus, audit, questions, subwords, tokens and features."""
    return _run(DATASET, recipe, overrides, store)


@flow(name="camt-training", flow_run_name="{recipe}")
def training(recipe: str, overrides: Overrides = None, store: str | None = None) -> Summary:
    """The dataset, then the model."""
    return _run(TRAINING, recipe, overrides, store)


@flow(name="camt-evaluation", flow_run_name="{recipe}")
def evaluation(recipe: str, overrides: Overrides = None, store: str | None = None) -> Summary:
    """Translations, scores and the report, for a model that is in the store. It never trains."""
    loaded, opened = load_recipe(recipe, overrides), _open_store(store)
    if plan(loaded, opened, TRAINING)["model"].action == "depends":  # as after a test split is added
        _run(DATASET, recipe, overrides, store)
    if plan(loaded, opened, TRAINING)["model"].action != "reuse":
        raise UserError(f"The store has no model for {recipe} with these settings and data. Run training first.")
    return _run(PIPELINE, recipe, overrides, store)


def _run(stages: Sequence[Stage], recipe: str, overrides: Overrides, store: str | None) -> Summary:
    return run_as_tasks(Runner(load_recipe(recipe, overrides), _open_store(store), stages))


def _open_store(store: str | None) -> Store:
    if deployment.id and not Path(store or os.environ.get("CAMT_STORE", "")).expanduser().is_absolute():
        raise UserError(
            "A deployment may run in a temporary folder, where a store would be lost. "
            "Give the parameter `store` an absolute path, or set CAMT_STORE to one."
        )
    return Store(store)
