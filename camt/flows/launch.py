"""Starting a run: as a flow where a Prefect server is configured, and in plain threads where none is."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from camt.errors import UserError
from camt.flows import HEARTBEAT, TAG
from camt.progress import Progress, silent
from camt.schemas.loading import load_recipe
from camt.schemas.recipe import Recipe
from camt.schemas.study import Trial, load_study
from camt.stages.pipeline import PIPELINE, stages_until
from camt.stages.running import Runner, Summary, progress_of
from camt.stages.study import StudySummary, run_study
from camt.storage.store import Store

T = TypeVar("T")


def launch(
    recipe: str, overrides: dict[str, Any], store: Store, until: str | None, ray: str | None, progress: Progress
) -> Summary:
    runner = Runner(load_recipe(recipe, overrides), store, stages_until(until))

    def as_a_flow() -> Summary:
        from camt.flows.pipeline import pipeline

        return pipeline(recipe, overrides, str(store.root), until, ray=ray)

    return runner.reuse(progress) or flow_or_threads(
        as_a_flow, runner.run_in_threads, _needs_server(ray, [runner.recipe])
    )


def launch_study(
    study: str, overrides: dict[str, Any], base: str | None, store: Store, ray: str | None
) -> StudySummary:
    loaded = load_study(study, overrides, base)

    def as_a_flow() -> StudySummary:
        from camt.flows.study import study as study_flow

        return study_flow(study, overrides, str(store.root), base, ray=ray)

    def run(trial: Trial) -> Summary:
        runner = Runner(trial.recipe, store, PIPELINE)
        return runner.reuse(silent) or runner.run_in_threads()

    need = _needs_server(ray, [trial.recipe for trial in loaded.trials()])
    return flow_or_threads(as_a_flow, lambda: run_study(loaded, store, run, progress_of("study")), need)


def _needs_server(ray: str | None, recipes: list[Recipe]) -> str | None:
    secret = any(recipe.questions.api_key_secret for recipe in recipes)
    return "--ray" if ray else "questions.api_key_secret" if secret else None


def flow_or_threads(as_a_flow: Callable[[], T], in_threads: Callable[[], T], needs_server: str | None) -> T:
    # The command reports for itself, and a flow's log still goes to the dashboard.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_CLIENT_MAX_RETRIES", "2")  # with its own five, a lost server costs minutes
    os.environ.update(HEARTBEAT)
    from prefect.settings import get_current_settings  # slow, so only once there is work

    # Prefect's temporary server would cost 9 s, show nobody anything, and outlive a killed run.
    if not get_current_settings().api.url:
        if needs_server:
            raise UserError(f"{needs_server} needs a Prefect server. Set PREFECT_API_URL; `camt serve` starts one.")
        return in_threads()

    from prefect import tags

    require_server()
    try:
        with tags(TAG):
            return as_a_flow()
    except UserError:
        raise
    except Exception:
        if server_answers():
            raise
    print("camt: the Prefect server has gone away. The run goes on without it.", file=sys.stderr)
    return in_threads()


def server_answers() -> bool:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None


def require_server() -> None:
    if not server_answers():
        raise UserError(
            "The Prefect server that PREFECT_API_URL or your Prefect profile names does not answer. "
            "Start it, or unset that to run without one."
        )
