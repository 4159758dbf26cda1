"""Hypotheses for each test split, with the right pictures, with shuffled ones and with none."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from camt.corpus.tokeniser import CARRIER_FILE
from camt.evaluation.conditions import picture_conditions
from camt.schemas.manifest import Contents
from camt.schemas.recipe import Condition
from camt.schemas.rows import Row
from camt.stages.audit import held_out_parts, held_out_splits, usable_rows
from camt.stages.features import feature_table
from camt.stages.stage import Job, Reads, Stage
from camt.storage.files import whole, write_lines
from camt.storage.store import Work

if TYPE_CHECKING:
    from camt.models.features import FeatureTable
    from camt.translator import Hypothesis, Translator


def model_parts(job: Job) -> dict[str, str]:
    files = [name for name in job.upstream["model"].manifest.files if name != "curves.json"]
    return job.parts("model", *files) | job.parts("features", "encoder")


def reads(job: Job) -> Reads:
    columns = held_out_parts(job, "source", "picture_hash")
    return Reads(job.recipe.decoding.without(), model_parts(job) | job.parts("audit", *columns))


def make(job: Job, work: Work) -> Contents:
    from camt.translator import Translator

    splits, rows = held_out_splits(job), usable_rows(job)
    translator = Translator(job.upstream["model"].path, job.recipe.decoding)
    for split in splits:
        if not (work.units / f"{split}.done").exists():
            _translate(job, translator, split, rows[split], work)
        for path in work.units.glob(f"{split}.*.t*"):
            shutil.copyfile(path, work.output / path.name)
    return Contents(facts={"splits": len(splits)})


def _translate(job: Job, translator: "Translator", split: str, rows: Sequence[Row], work: Work) -> None:
    def progress(activity: str, done: int, total: int) -> None:
        job.progress(f"{activity} {split}", done, total)

    pictures = [row.picture_hash if translator.settings.features else None for row in rows]
    conditions, features = picture_conditions(pictures), feature_table(job, pictures, work)
    for condition, found in translated(replace(job, progress=progress), translator, rows, conditions, features).items():
        for kind, lines in (("tok", [best.tokenised for best in found]), ("txt", [best.text for best in found])):
            with whole(work.units / f"{split}.{condition}.{kind}") as path:
                write_lines(path, lines)
    (work.units / f"{split}.done").touch()


def translated(
    job: Job,
    translator: "Translator",
    rows: Sequence[Row],
    conditions: Mapping[Condition, Sequence[str | None]],
    features: "FeatureTable | None",
) -> dict[Condition, list["Hypothesis"]]:
    """Each row's best hypothesis, with the picture that each condition shows it."""
    from camt.corpus.moses import Moses

    asked = [(row.source, seen) for shown in conditions.values() for row, seen in zip(rows, shown, strict=True)]
    found = [best for (best,) in translator.search(asked, features, 1, job.progress)]
    if CARRIER_FILE in job.upstream["model"].manifest.files:  # scores are on Moses's tokens, whatever the model's are
        moses = Moses(translator.settings.target, translator.settings.lowercase)
        found = [best._replace(tokenised=moses.tokenise(best.text)) for best in found]
    return {condition: found[number * len(rows) :][: len(rows)] for number, condition in enumerate(conditions)}


TRANSLATIONS = Stage("translations", 2, ("audit", "features", "model"), reads, make)
