"""The study flow: a pipeline run for each arm and seed."""

from prefect import flow
from prefect.artifacts import create_table_artifact

from camt.evaluation.study_table import cells
from camt.flows.pipeline import OPTIONS, pipeline
from camt.flows.session import Overrides, session
from camt.schemas.study import Trial, load_study
from camt.stages.pipeline import DATASET
from camt.stages.running import Summary, progress_of
from camt.stages.study import StudySummary, run_study, train_on_the_cluster
from camt.tasks.stages import run_as_tasks


@flow(name="camt-study", **OPTIONS)
def study(
    study: str,
    overrides: Overrides = None,
    store: str | None = None,
    base: str | None = None,
    notify: str | None = None,
    ray: str | None = None,
) -> StudySummary:
    """Every arm with every seed, and one table. `base` replaces the study's recipe."""
    loaded, progress = load_study(study, overrides, base), progress_of("study")
    with session(store, notify, ray) as opened, opened.store.in_use(progress):
        if opened.spread:
            for trial in loaded.trials()[:: len(loaded.seeds)]:
                run_as_tasks(opened.runner(trial.recipe, DATASET, record=False))
            train_on_the_cluster(loaded, opened.store, opened.spread, progress)

        def run(trial: Trial) -> Summary:
            return pipeline(trial.base, trial.overrides, str(opened.store.root))

        summary = run_study(loaded, opened.store, run, progress)
    headings, lines = cells(summary.table)
    create_table_artifact([dict(zip(headings, line, strict=True)) for line in lines], "study", summary.run)
    return summary
