"""The trained model: all that translating needs."""

import shutil

from camt.corpus.vocabulary import Vocabulary
from camt.schemas.manifest import Contents
from camt.schemas.results import Blueprint, ModelSettings
from camt.stages.features import feature_table
from camt.stages.stage import Job, Reads, Stage
from camt.stages.starting import starting_model, starting_parts
from camt.stages.subwords import copy_subwords, subword_files
from camt.stages.tokens import examples_of
from camt.storage.files import write_json
from camt.storage.store import Work
from camt.vision.catalogue import weights_of

KEYED_IF_SET = ("subword_dropout", "distil")  # so that models stored without them keep their keys


def reads(job: Job) -> Reads:
    recipe = job.recipe
    unused = [name for name in KEYED_IF_SET if not getattr(recipe.training, name)]
    settings = {
        "model": recipe.model.without(),
        "objective": recipe.objective.without(),
        "training": recipe.training.without("checkpoint_seconds", "processes", "accelerate", "start_from", *unused),
        **recipe.corpus.only("source", "target"),
        **recipe.subwords.model_dump(include={"lowercase", "mask"}, exclude_none=True),
    }
    inputs = job.parts("tokens", "train", "val", "vocabulary.json") | job.parts(
        "subwords", *subword_files(job.upstream["subwords"])
    )
    return Reads(settings, inputs | job.parts("features", "encoder") | starting_parts(job, "weights.safetensors"))


def make(job: Job, work: Work) -> Contents:
    from camt.storage.tensors import write_tensors
    from camt.training.distillation import train_distilled
    from camt.training.loop import Data, train

    recipe = job.recipe
    copied = shutil.copyfile(job.upstream["tokens"].path / "vocabulary.json", work.output / "vocabulary.json")
    vocabulary = Vocabulary.read(copied)
    copy_subwords(job.upstream["subwords"], work.output)
    training, validation = examples_of(job, "train"), examples_of(job, "val")
    features = feature_table(job, (example.picture_hash for example in training + validation), work)
    blueprint = Blueprint(
        model=recipe.model,
        objective=recipe.objective,
        vocabulary_size=len(vocabulary.pieces),
        feature_width=features.width if features else None,
        stems=vocabulary.stems() if recipe.objective.mmt and recipe.model.weighs_words else (),
    )
    start = earlier.path / "weights.safetensors" if (earlier := starting_model(job)) else None
    data = Data(training, validation, features, start, vocabulary.halves() if recipe.training.subword_dropout else ())
    trainer = train_distilled if recipe.training.distil else train
    weights, curves = trainer(blueprint, recipe.training, data, work.units, job.progress)

    encoder = encoder_weights = None
    if recipe.objective.mmt:  # named in full, so that a later release's defaults cannot change this model's features
        named = weights_of(recipe.features)
        encoder = recipe.features.model_copy(update={"model": named.name, "revision": named.revision})
        encoder_weights = named.identity(job.store)
    settings = ModelSettings(
        blueprint=blueprint,
        source=recipe.corpus.source,
        target=recipe.corpus.target,
        lowercase=recipe.subwords.lowercase,
        features=encoder,
        encoder_weights=encoder_weights,
        mask=recipe.subwords.mask,
    )
    write_tensors(work.output / "weights.safetensors", weights)
    write_json(work.output / "settings.json", settings)
    write_json(work.output / "curves.json", curves)
    last = curves.epochs[-1]
    return Contents(
        facts={"epochs": len(curves.epochs), "steps": last.step, "validation loss": round(curves.validation, 3)}
    )


MODEL = Stage("model", 2, ("subwords", "tokens", "features"), reads, make)
