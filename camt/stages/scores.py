"""Metrics for each test split and condition, beside the references that they were scored against."""

from importlib.metadata import version
from typing import get_args

from camt.progress import in_batches
from camt.schemas.manifest import Contents
from camt.schemas.recipe import Condition
from camt.schemas.results import Scores, SplitScores
from camt.stages.audit import held_out_splits, usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.subwords import tokenise
from camt.storage.files import write_json, write_lines
from camt.storage.lines import read_lines
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    recipe = job.recipe
    settings = recipe.evaluation.without() | recipe.corpus.only("target") | recipe.subwords.only("lowercase")
    columns = [f"{split}.{name}" for split in held_out_splits(job) for name in ("target", "picture_hash")]
    inputs = job.parts("translations", *job.upstream["translations"].manifest.files) | job.parts("audit", *columns)
    return Reads(settings | {"sacrebleu": version("sacrebleu")}, inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.evaluation.metrics import Lines, score_all

    recipe, rows = job.recipe, usable_rows(job)
    splits = {}
    for (split,) in in_batches(held_out_splits(job), 1, "scoring", job.progress):
        plain = [row.target for row in rows[split]]
        references = Lines(tokenise(job, recipe.corpus.target, plain), plain)
        write_lines(work.output / f"{split}.reference.tok", references.tokenised)
        write_lines(work.output / f"{split}.reference.txt", references.plain)
        conditions, detokenised = {}, hypotheses_of(job, split, "txt")
        for condition, tokenised in hypotheses_of(job, split, "tok").items():
            hypotheses = Lines(tokenised, detokenised[condition])
            conditions[condition] = score_all(
                hypotheses, references, recipe.evaluation, recipe.corpus.target, recipe.subwords.lowercase
            )
        with_picture = sum(row.picture_hash is not None for row in rows[split])
        splits[split] = SplitScores(rows=len(plain), rows_with_picture=with_picture, conditions=conditions)
    write_json(work.output / "scores.json", Scores(splits=splits))
    return Contents()


def hypotheses_of(job: Job, split: str, kind: str) -> dict[Condition, list[str]]:
    folder = job.upstream["translations"].path
    paths = {condition: folder / f"{split}.{condition}.{kind}" for condition in get_args(Condition)}
    return {condition: read_lines(path) for condition, path in paths.items() if path.exists()}


SCORES = Stage("scores", 1, ("audit", "translations"), reads, make)
