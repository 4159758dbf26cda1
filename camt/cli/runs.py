"""camt run and camt plan."""

import json
from functools import partial

from camt.cli.options import AsJson, Assignments, Cluster, RecipeName, StoreFolder, Until
from camt.cli.printing import print_summary, print_summary_json, print_table
from camt.cli.progress import showing_progress
from camt.flows.launch import launch
from camt.schemas.loading import load_recipe, parse_overrides
from camt.stages import planning
from camt.stages.estimate import describe_cost, estimate
from camt.stages.pipeline import stages_until
from camt.storage.store import Store


def run(
    recipe: RecipeName,
    assignments: Assignments = None,
    until: Until = None,
    store: StoreFolder = None,
    ray: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Take a recipe through every stage, building only what the store lacks."""
    with showing_progress() as listener:
        overrides = parse_overrides(assignments or [])
        summary = launch(recipe, overrides, Store(store), until, ray, partial(listener, "corpus"))
    (print_summary_json if as_json else print_summary)(summary)


def plan(
    recipe: RecipeName,
    assignments: Assignments = None,
    until: Until = None,
    store: StoreFolder = None,
    as_json: AsJson = False,
) -> None:
    """Say what a run would reuse, what it would build and why, and what the language model would cost."""
    loaded = load_recipe(recipe, parse_overrides(assignments or []))
    opened = Store(store)
    with showing_progress() as listener:
        steps = planning.plan(loaded, opened, stages_until(until), partial(listener, "corpus"))
    found = estimate(loaded, opened, steps)
    cost = describe_cost(loaded, steps, found)
    if as_json:
        stages = {name: {"action": step.action, "reason": step.reason} for name, step in steps.items()}
        print(json.dumps({"stages": stages, "language_model": cost, "estimate": found and found._asdict()}))
    else:
        print_table(["stage", "action", "why"], ([name, step.action, step.reason] for name, step in steps.items()))
        print(f"\nLanguage model: {cost}.")
