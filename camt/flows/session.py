"""What every flow does around its stages."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from prefect import get_run_logger, pause_flow_run
from prefect.blocks.system import Secret
from prefect.runtime import deployment, flow_run

from camt.errors import UserError
from camt.flows import TAG
from camt.flows.watching import notifier, watch_for_crashes
from camt.progress import Spread
from camt.questions.verdicts import Verdicts, review_sample
from camt.schemas.recipe import Recipe
from camt.stages.pipeline import stages_until
from camt.stages.questions import tries_of
from camt.stages.running import Runner, Summary
from camt.stages.stage import Stage
from camt.storage.store import Store
from camt.tasks.cluster import cluster_at
from camt.tasks.stages import run_as_tasks

REVIEW_DAYS = 14
Overrides = dict[str, Any] | None


class Session(NamedTuple):
    store: Store
    spread: Spread | None

    def runner(self, recipe: Recipe, stages: Sequence[Stage], record: bool = True) -> Runner:
        """In a deployment whose recipe says so, this first waits for the questions to be reviewed."""
        key = _secret(recipe.questions.api_key_secret)
        reviewed = recipe.questions.wait_for_review and recipe.objective.asks and deployment.id
        if reviewed and any("questions" in stage.needs for stage in stages):
            self._await_review(Runner(recipe, self.store, stages_until("questions"), False, key, self.spread))
        return Runner(recipe, self.store, stages, record, key, self.spread)

    def run(self, recipe: Recipe, stages: Sequence[Stage]) -> Summary:
        return run_as_tasks(self.runner(recipe, stages))

    def _await_review(self, runner: Runner) -> None:
        run_as_tasks(runner)
        tries = tries_of(runner.artifacts["questions"])
        if any(not pair.verdict for pair in review_sample(pair for pair in tries if not pair.reason)):
            get_run_logger().info("Waiting. Run `camt review %s`, then resume this run.", runner.record().label)
            pause_flow_run(timeout=REVIEW_DAYS * 86_400, poll_interval=5)
            Verdicts(self.store).apply({pair[:2] for pair in tries})  # resuming says that the review is over


@contextmanager
def session(store: str | None, notify: str | None, ray: str | None) -> Iterator[Session]:
    if deployment.id and not Path(store or os.environ.get("CAMT_STORE", "")).expanduser().is_absolute():
        raise UserError(
            "A deployment may run in a temporary folder, where a store would be lost. "
            "Give the parameter `store` an absolute path, or set CAMT_STORE to one."
        )
    if notify:
        notifier(notify)  # a wrong name shows now, and not on the night that it is needed
    if TAG in flow_run.tags:
        watch_for_crashes()
    with cluster_at(ray) as spread:
        yield Session(Store(store), spread)


def _secret(name: str | None) -> str:
    try:
        return str(cast(Secret[str], Secret.load(name)).get()) if name else ""
    except ValueError:
        raise UserError("questions.api_key_secret: Prefect has no Secret block of that name.") from None
