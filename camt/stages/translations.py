"""Hypotheses for each test split, with the right pictures, with shuffled ones and with none."""

import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

from camt.corpus.tokeniser import CARRIER_FILE
from camt.evaluation.conditions import picture_conditions
from camt.schemas.manifest import Contents
from camt.schemas.rows import Row
from camt.stages.audit import held_out_parts, held_out_splits, usable_rows
from camt.stages.features import feature_table
from camt.stages.stage import Job, Reads, Stage
from camt.storage.files import whole, write_lines
from camt.storage.store import Work

if TYPE_CHECKING:
    from camt.translator import Translator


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
    from camt.corpus.moses import Moses

    def progress(activity: str, done: int, total: int) -> None:
        job.progress(f"{activity} {split}", done, total)

    settings = translator.settings
    pictures = [row.picture_hash if settings.features else None for row in rows]
    conditions = picture_conditions(pictures)
    asked = [(row.source, seen) for shown in conditions.values() for row, seen in zip(rows, shown, strict=True)]
    found = [best for (best,) in translator.search(asked, feature_table(job, pictures, work), 1, progress)]
    if CARRIER_FILE in job.upstream["model"].manifest.files:  # scores are on Moses's tokens, whatever the model's are
        moses = Moses(settings.target, settings.lowercase)
        found = [best._replace(tokenised=moses.tokenise(best.text)) for best in found]
    for number, condition in enumerate(conditions):
        own = found[number * len(rows) :][: len(rows)]
        for kind, lines in (("tok", [best.tokenised for best in own]), ("txt", [best.text for best in own])):
            with whole(work.units / f"{split}.{condition}.{kind}") as path:
                write_lines(path, lines)
    (work.units / f"{split}.done").touch()


TRANSLATIONS = Stage("translations", 1, ("audit", "features", "model"), reads, make)
