"""Running a study's trials, and the one table that they end in."""

from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from camt.progress import Progress, Spread, in_batches
from camt.schemas.manifest import Contents, Identity
from camt.schemas.recipe import Recipe
from camt.schemas.results import Curves, Scores, StudyLine, StudyTable
from camt.schemas.study import Study, Trial
from camt.stages.audit import held_out_splits
from camt.stages.pipeline import stages_until
from camt.stages.running import Runner, Summary
from camt.stages.scores import check_same_rows, headline_of, held_out_of
from camt.stages.stage import Job
from camt.stages.versions import job_of
from camt.storage.files import digest, read_json, write_json
from camt.storage.runs import find_run, record_run
from camt.storage.store import Store, Work

TABULATED = ("model", "translations", "scores")


class StudySummary(NamedTuple):
    run: str
    path: Path
    table: StudyTable


def run_study(study: Study, store: Store, run: Callable[[Trial], Summary], progress: Progress) -> StudySummary:
    """Text-only arms go first, so that each other arm's verdict can be against the one with its seed."""
    trials = sorted(study.trials(), key=lambda trial: bool(trial.recipe.objective.mmt))
    labels: dict[tuple[str, int], str] = {}
    text_only: dict[tuple[object, ...], str] = {}
    with store.in_use(progress):
        for number, trial in enumerate(trials):
            progress(f"{trial.arm}, seed {trial.seed}", number, len(trials))
            recipe = trial.recipe
            setting = trial.seed, recipe.corpus, recipe.subwords.mask, recipe.subwords.lowercase
            if recipe.objective.mmt and setting in text_only:
                trial = trial._replace(overrides={"evaluation.baseline": text_only[setting]} | trial.overrides)
            labels[trial.arm, trial.seed] = run(trial).run
            if not recipe.objective.uses_pictures:
                text_only.setdefault(setting, labels[trial.arm, trial.seed])
        return _conclude(study, store, labels, progress)


def train_on_the_cluster(study: Study, store: Store, spread: Spread, progress: Progress) -> None:
    """Once the datasets are there. The versions are made afterwards, by `run_study`."""
    spread("run", _train_and_translate, [(trial.recipe, store) for trial in study.trials()], progress)


def _train_and_translate(recipe: Recipe, store: Store) -> None:
    for last in ("translations", "analysis"):
        Runner(recipe, store, stages_until(last), record=False).run_in_threads()


def _conclude(study: Study, store: Store, labels: Mapping[tuple[str, int], str], progress: Progress) -> StudySummary:
    jobs = {arm: [job_of(store, find_run(store, labels[arm, seed])) for seed in study.seeds] for arm in study.arms}
    baseline = study.baseline or next(iter(study.arms))
    inputs = {
        f"{arm}, seed {seed}": digest([job.upstream[stage].manifest.files for stage in TABULATED])
        for arm, its_jobs in jobs.items()
        for seed, job in zip(study.seeds, its_jobs, strict=True)
    }
    settings = {"name": study.name, "arms": [*study.arms], "baseline": baseline, "sacrebleu": version("sacrebleu")}

    def make(work: Work) -> Contents:
        from camt.evaluation.study_table import write_table_files

        table = _table(study, jobs, baseline, progress)
        write_json(work.output / "table.json", table)
        write_table_files(table, work.output)
        return Contents(facts={"arms": len(study.arms), "seeds": len(study.seeds)})

    identity = Identity.model_validate({"stage": "study", "version": 2, "settings": settings, "inputs": inputs})
    artifact, _ = store.build(identity, make, progress)
    recipe = study.model_dump(mode="json")
    recipe["runs"] = list(labels.values())
    run = record_run(store, f"study-{study.name}", recipe, {"study": artifact.manifest.key})
    return StudySummary(run.label, artifact.path, read_json(artifact.path / "table.json", StudyTable))


def _table(study: Study, jobs: Mapping[str, list[Job]], baseline: str, progress: Progress) -> StudyTable:
    from camt.evaluation.study_table import summarise

    # Only an arm that reads the pictures knows which rows have one.
    judge = max((its_jobs[0] for its_jobs in jobs.values()), key=lambda job: job.recipe.objective.uses_pictures)
    for arm, its_jobs in jobs.items():
        check_same_rows(judge, its_jobs[0], f"The arm {arm}")
    held_out, lines = held_out_of(judge), list[StudyLine]()
    for (split,) in in_batches(held_out_splits(judge), 1, "comparing", progress):
        hypotheses = {arm: [headline_of(job, split) for job in its_jobs] for arm, its_jobs in jobs.items()}
        lines += summarise(split, held_out[split], hypotheses, baseline)
    verdicts = {
        arm: [read_json(job.upstream["scores"].path / "scores.json", Scores).verdict for job in its_jobs]
        for arm, its_jobs in jobs.items()
    }
    helped = {arm: [verdict.helped if verdict else None for verdict in found] for arm, found in verdicts.items()}
    validation = {
        arm: [read_json(job.upstream["model"].path / "curves.json", Curves).validation for job in its_jobs]
        for arm, its_jobs in jobs.items()
    }
    return StudyTable(
        name=study.name, seeds=study.seeds, baseline=baseline, lines=lines, helped=helped, validation=validation
    )
