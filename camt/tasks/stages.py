"""A stage as a Prefect task. Prefect orchestrates and shows; the store alone decides what is done."""

from typing import Any

from prefect import task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from camt.stages.running import Pending, Runner, Summary


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{stage}")
def build_stage(runner: Runner, stage: str, needs: list[Pending]) -> Any:
    """Prefect waits for `needs`, and draws the graph from them."""
    outcome = runner.build(stage)
    return Completed(name="Cached" if outcome.status == "reused" else "Completed", data=outcome)


def run_as_tasks(runner: Runner) -> Summary:
    summary = runner.run(lambda stage, needs: build_stage.with_options(name=stage).submit(runner, stage, needs))
    stages = [{"stage": name, "status": o.status, "seconds": o.seconds} for name, o in summary.stages.items()]
    create_table_artifact(stages, description=f"Stages of {summary.run}")
    if summary.scores and summary.scores.splits:
        scores = [
            {"split": split, "pictures": condition, **{name: round(score.value, 2) for name, score in metrics.items()}}
            for split, result in summary.scores.splits.items()
            for condition, metrics in result.conditions.items()
        ]
        create_table_artifact(scores, description=f"Scores of {summary.run}")
    return summary
