"""After a scheduled rebuild: whether there is a new dataset, and whether its model becomes NAME@production."""

import tempfile
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from camt.schemas.manifest import Run
from camt.schemas.recipe import Recipe
from camt.schemas.rows import Row
from camt.stages.audit import album_of, usable_rows
from camt.stages.features import encoded_table
from camt.stages.stage import Job
from camt.stages.versions import job_of
from camt.storage.items import ItemCache
from camt.storage.runs import aliases_of, find_run, holds, list_runs, set_alias
from camt.storage.store import Store

PRODUCTION = "production"


def versions_on(store: Store, name: str, artifacts: Mapping[str, str]) -> list[Run]:
    """The latest versions, newest first, for as long as they have these rows and questions."""
    data = {stage: artifacts[stage] for stage in ("audit", "questions") if stage in artifacts}
    return list(takewhile(lambda run: holds(run, data), reversed(list_runs(store, name))))


def trained_as(run: Run, recipe: Recipe) -> bool:
    """Whether it has a model of that recipe, from wherever that started, and not someone's experiment."""
    sections = {"subwords", "features", "model", "objective", "training"}
    own, wanted = (
        found.model_dump(include=sections, exclude={"training": {"start_from"}})
        for found in (Recipe.model_validate(run.recipe), recipe)
    )
    return "model" in run.artifacts and own == wanted


def promote(store: Store, candidate: Run, recipe: Recipe) -> str | None:
    """What was decided. A version is judged once, so that going back to an older one by hand stands."""
    decisions = ItemCache(store, "promotions")
    with store.in_use(), store.lock(f"promotion-{candidate.name}"):
        present = aliases_of(store, candidate.name).get(PRODUCTION)
        if present == candidate.number or decisions.get([candidate.label]):
            return None
        no_worse, why = True, "there was none before"
        if present:
            rivals = candidate, find_run(store, f"{candidate.name}@{present}", "model")
            no_worse, why = _compare([job_of(store, run, recipe.corpus.images) for run in rivals], rivals[1].label)
        if no_worse:
            set_alias(store, candidate.name, PRODUCTION, candidate.number)
        decision = (
            f"{candidate.label} {'is now' if no_worse else 'does not become'} {candidate.name}@{PRODUCTION}: {why}."
        )
        decisions.put({candidate.label: decision.encode()})
        return decision


def _compare(jobs: Sequence[Job], present: str) -> tuple[bool, str]:
    """On the candidate's validation rows whose source neither model trained on. BLEU decides, and chrF a tie."""
    from camt.evaluation.metrics import plain_scores

    splits = [usable_rows(job) for job in jobs]
    trained = {row.source for rows in splits for row in rows["train"]}
    rows = [row for row in splits[0]["val"] if row.source not in trained]
    if not rows:
        return False, "no validation row is new to both models"
    references, target = [row.target for row in rows], jobs[0].recipe.corpus.target
    new, old = (plain_scores(_translate(job, rows, jobs[0]), references, target) for job in jobs)
    return new >= old, (
        f"on {len(rows):,} validation rows it has BLEU {new[0]:.2f} and chrF {new[1]:.2f}, "
        f"and {present} has {old[0]:.2f} and {old[1]:.2f}"
    )


def _translate(job: Job, rows: Sequence[Row], owner: Job) -> list[str]:
    """With `job`'s model and encoder, and `owner`'s pictures."""
    from camt.translator import Translator

    translator = Translator(job.upstream["model"].path, job.recipe.decoding)
    encoder, hashes = translator.settings.features, sorted({row.picture_hash for row in rows if row.picture_hash})
    with tempfile.TemporaryDirectory() as folder:
        features = None
        if encoder and hashes:
            features = encoded_table(job, encoder, hashes, album_of(owner), Path(folder, "features.npy"))
        asked = [(row.source, row.picture_hash if features else None) for row in rows]
        return [best.text for (best,) in translator.search(asked, features)]
