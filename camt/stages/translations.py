"""Hypotheses for each test split, with the right pictures, with shuffled ones and with none."""

import shutil

from camt.corpus.vocabulary import Vocabulary
from camt.evaluation.conditions import picture_conditions
from camt.schemas.manifest import Contents
from camt.stages.audit import held_out_splits
from camt.stages.features import feature_table
from camt.stages.stage import Job, Reads, Stage
from camt.stages.tokens import examples_of
from camt.storage.files import whole, write_lines
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    inputs = job.parts("model", "weights.safetensors", "settings.json", "vocabulary.json")
    inputs |= job.parts("tokens", *(f"{split}.source" for split in held_out_splits(job)))
    return Reads(job.recipe.decoding.without(), inputs | job.parts("features", "encoder"))


def make(job: Job, work: Work) -> Contents:
    splits = held_out_splits(job)
    for split in splits:
        if not (work.units / f"{split}.done").exists():
            _translate(job, split, work)
        for path in work.units.glob(f"{split}.*.t*"):
            shutil.copyfile(path, work.output / path.name)
    return Contents(facts={"splits": len(splits)})


def _translate(job: Job, split: str, work: Work) -> None:
    from camt.corpus.moses import Moses
    from camt.models.loading import load_network
    from camt.models.search import Source, translate_ids

    model, examples = job.upstream["model"].path, examples_of(job, split)
    network, settings = load_network(model)
    vocabulary, moses = Vocabulary.read(model / "vocabulary.json"), Moses(settings.target, settings.lowercase)
    pictures = [example.picture_hash if settings.features else None for example in examples]
    conditions = picture_conditions(pictures)
    sources = [
        Source(tuple(example.source), picture)
        for shown in conditions.values()
        for example, picture in zip(examples, shown, strict=True)
    ]

    def progress(activity: str, done: int, total: int) -> None:
        job.progress(f"{activity} {split}", done, total)

    found = translate_ids(network, sources, feature_table(job, pictures, work), job.recipe.decoding, progress)
    for number, condition in enumerate(conditions):
        tokenised = [vocabulary.decode(ids) for ids in found[number * len(examples) :][: len(examples)]]
        for kind, lines in (("tok", tokenised), ("txt", map(moses.detokenise, tokenised))):
            with whole(work.units / f"{split}.{condition}.{kind}") as path:
                write_lines(path, lines)
    (work.units / f"{split}.done").touch()


TRANSLATIONS = Stage("translations", 1, ("audit", "tokens", "features", "model"), reads, make)
