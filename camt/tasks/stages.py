"""A stage as a Prefect task. Prefect orchestrates and shows; the store alone decides what is done."""

import time
from functools import partial
from typing import Any

from prefect import task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.runtime import task_run
from prefect.states import Completed

from camt.errors import PassingFault
from camt.schemas.manifest import describe
from camt.stages.running import Pending, Runner, Summary
from camt.tasks.dashboard import Dashboard, ProgressBar
from camt.tasks.summaries import summarise

RETRY_SECONDS = (5, 30, 180)


def _passing(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.result(raise_on_failure=False), PassingFault)


@task(cache_policy=NO_CACHE, persist_result=False, retries=len(RETRY_SECONDS), retry_condition_fn=_passing)
def build_stage(runner: Runner, dashboard: Dashboard, stage: str, needs: list[Pending]) -> Any:
    """Prefect waits for `needs`, and draws the graph from them."""
    bar, retries = ProgressBar(dashboard, stage), task_run.run_count - 1
    for second in range(wait := RETRY_SECONDS[retries - 1] if retries else 0):  # Prefect's own wait ignores Ctrl-C
        runner.job(stage, bar).progress("waiting to try again", second, wait)
        time.sleep(1)
    outcome = runner.build(stage, bar, may_retry=retries < len(RETRY_SECONDS))
    dashboard.tell(partial(summarise, runner.artifacts[stage], runner.recipe))
    return Completed(
        name="Cached" if outcome.status == "reused" else "Completed",
        message=describe(outcome.facts) or None,
        data=outcome,
    )


def run_as_tasks(runner: Runner) -> Summary:
    def submit(stage: str, needs: list[Pending]) -> Pending:
        return build_stage.with_options(name=stage, task_run_name=stage).submit(runner, dashboard, stage, needs)

    dashboard = Dashboard()
    try:
        summary = runner.run(submit)
    except BaseException:
        dashboard.close(1)
        raise
    stages = [{"stage": name, "status": o.status, "seconds": o.seconds} for name, o in summary.stages.items()]
    dashboard.tell(partial(create_table_artifact, stages, "stages", f"The stages of {summary.run}"))
    dashboard.close()
    return summary
