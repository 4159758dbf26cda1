"""Starting a run: as a flow where a Prefect server is configured, and in plain threads where none is."""

import os
from typing import Any

from camt.errors import UserError
from camt.progress import Progress
from camt.schemas.loading import load_recipe
from camt.stages.pipeline import stages_until
from camt.stages.planning import plan
from camt.stages.running import Runner, Summary
from camt.storage.store import Store


def launch(recipe: str, overrides: dict[str, Any], store: Store, until: str | None, progress: Progress) -> Summary:
    loaded, stages = load_recipe(recipe, overrides), stages_until(until)
    runner = Runner(loaded, store, stages)
    steps = plan(loaded, store, stages, progress)
    if all(step.action in ("reuse", "skip") for step in steps.values()):
        return runner.reuse({name: step.artifact for name, step in steps.items() if step.artifact})

    # The command reports for itself, and a flow's log still goes to the dashboard.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from prefect.settings import get_current_settings  # slow, so only once there is work

    # Prefect's temporary server would cost 9 s, show nobody anything, and outlive a killed run.
    if not get_current_settings().api.url:
        return runner.run_in_threads()

    from prefect import get_client

    from camt.flows.pipeline import pipeline

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise UserError(
                "The Prefect server that PREFECT_API_URL or your Prefect profile names does not answer. "
                "Start it, or unset that to run without one."
            )
    return pipeline(recipe, overrides, str(store.root), until)
