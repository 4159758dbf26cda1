"""The flows. Each takes a recipe's name or file and a flat mapping of overrides, such as {"training.seed": 2}.

`notify` names a notification block for failures, as TYPE/NAME. `ray` is the address of a Ray cluster.
"""

from typing import Any, Literal

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from camt.errors import UserError
from camt.flows.session import Overrides, Session, session
from camt.flows.watching import notify as notify_of_failure
from camt.schemas.loading import load_recipe
from camt.schemas.manifest import Run
from camt.stages.pipeline import DATASET, PIPELINE, TRAINING, stages_until
from camt.stages.planning import plan
from camt.stages.promotion import PRODUCTION, promote, trained_as, versions_on
from camt.stages.running import Summary
from camt.storage.runs import aliases_of, find_run, holds
from camt.tasks.stages import run_as_tasks


def _run_name() -> str:
    """The recipe's name, not its file's path."""
    given = flow_run.parameters
    named = str(given.get("recipe") or given["study"]).rpartition("/")[2].removesuffix(".yaml")
    return str((given.get("overrides") or {}).get("name", named))


OPTIONS: dict[str, Any] = {
    "flow_run_name": _run_name,
    "on_failure": [notify_of_failure],
    "on_crashed": [notify_of_failure],
}


@flow(name="camt-pipeline", **OPTIONS)
def pipeline(
    recipe: str,
    overrides: Overrides = None,
    store: str | None = None,
    until: str | None = None,
    notify: str | None = None,
    ray: str | None = None,
) -> Summary:
    """Every stage, from the corpus to the report."""
    with session(store, notify, ray) as opened:
        return opened.run(load_recipe(recipe, overrides), stages_until(until))


@flow(name="camt-dataset", **OPTIONS)
def dataset(
    recipe: str,
    overrides: Overrides = None,
    store: str | None = None,
    train: Literal["no", "from scratch", "from production"] = "no",
    notify: str | None = None,
    ray: str | None = None,
) -> Summary:
    """Rebuilds the dataset, and publishes it if it changed. With `train`, its model may become NAME@production."""
    loaded = load_recipe(recipe, overrides)
    with session(store, notify, ray) as opened:
        runner = opened.runner(loaded, DATASET, record=False)
        with opened.store.in_use():
            summary = run_as_tasks(runner)
            known = [run for run in versions_on(opened.store, loaded.name, runner.keys) if holds(run, runner.keys)]
            version = known[0] if known else runner.record()
        changes = version.changes or "new, with no earlier rows that differ"
        _announce("dataset", f"Nothing changed since {version.label}." if known else f"{version.label}: {changes}.")
        if train != "no":
            _train_and_promote(opened, recipe, overrides or {}, version, train == "from production")
        return summary.model_copy(update={"run": version.label})


@flow(name="camt-training", **OPTIONS)
def training(
    recipe: str,
    overrides: Overrides = None,
    store: str | None = None,
    notify: str | None = None,
    ray: str | None = None,
) -> Summary:
    """The dataset, then the model."""
    with session(store, notify, ray) as opened:
        return opened.run(load_recipe(recipe, overrides), TRAINING)


@flow(name="camt-evaluation", **OPTIONS)
def evaluation(
    recipe: str,
    overrides: Overrides = None,
    store: str | None = None,
    notify: str | None = None,
    ray: str | None = None,
) -> Summary:
    """Translations, scores and the report, for a model that is in the store. It never trains."""
    loaded = load_recipe(recipe, overrides)
    with session(store, notify, ray) as opened:
        action = plan(loaded, opened.store, TRAINING)["model"].action
        if action == "depends":  # as after a test split is added
            run_as_tasks(opened.runner(loaded, DATASET, record=False))
            action = plan(loaded, opened.store, TRAINING)["model"].action
        if action != "reuse":
            raise UserError(f"The store has no model for {recipe} with these settings and data. Run training first.")
        return opened.run(loaded, PIPELINE)


def _train_and_promote(opened: Session, recipe: str, overrides: dict[str, Any], data: Run, go_on: bool) -> None:
    """It asks whether this dataset has a model, not whether it is new, so that a run that died is made up for."""
    if go_on and PRODUCTION in aliases_of(opened.store, data.name):
        overrides = overrides | {"training.start_from": f"{data.name}@{PRODUCTION}"}
    loaded = load_recipe(recipe, overrides)
    trained = [run for run in versions_on(opened.store, data.name, data.artifacts) if trained_as(run, loaded)]
    candidate = trained[0] if trained else find_run(opened.store, opened.run(loaded, PIPELINE).run)
    if decision := promote(opened.store, candidate, loaded):
        _announce("promotion", decision)


def _announce(key: str, text: str) -> None:
    get_run_logger().info(text)
    create_markdown_artifact(f"`{text}`", key, text)
