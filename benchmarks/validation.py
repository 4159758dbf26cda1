"""A model's scores on its validation rows. Settings are chosen on these, and never on a test set."""

import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from camt.corpus.moses import Moses
from camt.evaluation.conditions import picture_conditions
from camt.evaluation.inspection import Inspector, Shown
from camt.evaluation.metrics import Lines
from camt.progress import silent
from camt.schemas.recipe import Condition
from camt.stages.audit import usable_rows
from camt.stages.features import feature_table
from camt.stages.stage import Job
from camt.stages.tokens import examples_of
from camt.stages.translations import translated
from camt.storage.store import Work
from camt.translator import Translator


class Validation(NamedTuple):
    references: Lines
    hypotheses: dict[Condition, Lines]
    pictured: list[int]
    losses: dict[Condition, float]  # a token, on the rows with a picture


def validation_of(job: Job) -> Validation:
    rows, examples = usable_rows(job)["val"], examples_of(job, "val")
    translator = Translator(job.upstream["model"].path, job.recipe.decoding)
    pictures = [row.picture_hash if translator.settings.features else None for row in rows]
    pictured = [number for number, row in enumerate(rows) if row.picture_hash]
    hypotheses, losses = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        features = feature_table(job, pictures, Work(Path(scratch), Path(scratch)))
        conditions = picture_conditions(pictures)
        for condition, best in translated(job, translator, rows, conditions, features).items():
            shown = conditions[condition]
            hypotheses[condition] = Lines([one.tokenised for one in best], [one.text for one in best])
            if replies := [Shown(examples[n].source, shown[n], examples[n].target) for n in pictured]:
                each = Inspector(translator.network, features, silent).log_perplexities(replies)
                losses[condition] = fmean(each, [len(row.reply) for row in replies])
    moses, plain = Moses(job.recipe.corpus.target, job.recipe.subwords.lowercase), [row.target for row in rows]
    return Validation(Lines([moses.tokenise(text) for text in plain], plain), hypotheses, pictured, losses)
