"""Metrics for each test split and condition, their significance, and whether the picture helped."""

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from camt.errors import UserError
from camt.evaluation.probes import key_files, read_keys
from camt.evaluation.verdict import judge
from camt.progress import in_batches
from camt.schemas.manifest import Contents
from camt.schemas.recipe import Condition
from camt.schemas.results import Scores
from camt.stages.ambiguity import ambiguous_sources
from camt.stages.audit import held_out_parts, held_out_splits, unseen_lines, usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.versions import job_of
from camt.storage.files import digest, write_json, write_lines
from camt.storage.items import file_hashes
from camt.storage.lines import read_lines
from camt.storage.runs import find_run
from camt.storage.store import Artifact, Work

if TYPE_CHECKING:
    from camt.evaluation.held_out import HeldOut
    from camt.evaluation.metrics import Lines


def reads(job: Job) -> Reads:
    recipe, splits = job.recipe, held_out_splits(job)
    settings = recipe.evaluation.only("metrics", "senses") | recipe.corpus.only("target")
    settings |= recipe.subwords.only("lowercase") | recipe.objective.only("nmt", "mmt")
    columns = held_out_parts(job, "source", "target", "picture_hash")
    inputs = job.parts("translations", *job.upstream["translations"].manifest.files) | job.parts("audit", *columns)
    inputs |= job.parts("audit", "findings.json") | job.parts("ambiguity", "ambiguous.parquet")
    inputs |= file_hashes(job.store, {f"{s} {name}": path for s in splits for name, path in _probes(job, s).items()})
    if baseline := baseline_of(job):
        inputs["the baseline/translations"] = digest(baseline.manifest.files)
    return Reads(settings | {"sacrebleu": version("sacrebleu")}, inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.evaluation.held_out import pooled

    held_out, splits = held_out_of(job), {}
    hypotheses = {split: hypotheses_of(job, split) for split in held_out}
    for (split,) in in_batches(list(held_out), 1, "scoring", job.progress):
        write_lines(work.output / f"{split}.reference.tok", held_out[split].references.tokenised)
        write_lines(work.output / f"{split}.reference.txt", held_out[split].references.plain)
        splits[split] = held_out[split].score_conditions(hypotheses[split])
    right_against = pooled(held_out, hypotheses)
    verdict = judge(right_against, job.recipe.objective)
    write_json(work.output / "scores.json", Scores(splits=splits, right_against=right_against, verdict=verdict))
    return Contents()


def held_out_of(job: Job) -> dict[str, "HeldOut"]:
    from camt.corpus.moses import UNSPACED_WORD, Moses
    from camt.evaluation.held_out import AMBIGUOUS, PICTURED, UNSEEN, HeldOut
    from camt.evaluation.metrics import Lines

    recipe, usable, ambiguous = job.recipe, usable_rows(job), ambiguous_sources(job)
    moses, found = Moses(recipe.corpus.target, recipe.subwords.lowercase), {}
    for split in held_out_splits(job):
        rows = usable[split]
        unseen, plain = unseen_lines(job, split, rows), [row.target for row in rows]
        found[split] = HeldOut(
            references=Lines([moses.tokenise(text) for text in plain], plain),
            settings=recipe.evaluation,
            target=recipe.corpus.target,
            lowercase=recipe.subwords.lowercase,
            probes={name: read_keys(path, [row.line for row in rows]) for name, path in _probes(job, split).items()},
            marked={
                UNSEEN: [n for n, row in enumerate(rows) if row.line in unseen],
                PICTURED: [n for n, row in enumerate(rows) if row.picture_hash],
                AMBIGUOUS: [n for n, row in enumerate(rows) if row.source in ambiguous],
            },
            source_words=[len(UNSPACED_WORD.sub(" x ", row.source).split()) for row in rows],
        )
    return found


def hypotheses_of(job: Job, split: str) -> dict[Condition, "Lines"]:
    found = _conditions(job.upstream["translations"].path, split)
    if baseline := baseline_of(job):
        found["text-only"] = _conditions(baseline.path, split)["none"]
    return found


def headline_of(job: Job, split: str) -> "Lines":
    """With the right pictures, where the model and the split have any."""
    return next(iter(_conditions(job.upstream["translations"].path, split).values()))


def check_same_rows(job: Job, other: Job, label: str) -> None:
    columns = held_out_parts(job, "source", "target")
    parts = other.upstream["audit"].manifest.parts
    if any(parts.get(column) != job.upstream["audit"].part(column) for column in columns):
        raise UserError(f"{label} has other test rows, so it cannot be compared. Run it on this corpus.")
    if other.recipe.subwords.lowercase != job.recipe.subwords.lowercase:
        raise UserError(f"{label} differs in subwords.lowercase, so its scores cannot be compared.")


def baseline_of(job: Job) -> Artifact | None:
    """The translations of the text-only model that `evaluation.baseline` names."""
    if not (label := job.recipe.evaluation.baseline):
        return None
    baseline = job_of(job.store, find_run(job.store, label, "translations"))
    if baseline.recipe.objective.mmt:
        raise UserError(f"evaluation.baseline: {label} looks at pictures. Name a text-only model, or use `camt score`.")
    check_same_rows(job, baseline, label)
    return baseline.upstream["translations"]


def _conditions(folder: Path, split: str) -> dict[Condition, "Lines"]:
    from camt.evaluation.metrics import Lines

    present = [condition for condition in get_args(Condition) if (folder / f"{split}.{condition}.txt").exists()]
    return {c: Lines(*(read_lines(folder / f"{split}.{c}.{kind}") for kind in ("tok", "txt"))) for c in present}


def _probes(job: Job, split: str) -> dict[str, Path]:
    folder, probe = job.recipe.evaluation.probe_keys, job.recipe.subwords.mask
    return key_files(folder, job.recipe.corpus.target, split, probe) if folder and probe else {}


SCORES = Stage("scores", 4, ("audit", "translations", "ambiguity"), reads, make)
