"""Joint BPE codes, learnt on the tokenised training text."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from camt.corpus.carrying import Carrier
from camt.corpus.tokeniser import CARRIER_FILE, Tokeniser
from camt.progress import in_batches
from camt.schemas.manifest import Contents
from camt.schemas.rows import Row
from camt.stages.audit import usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.starting import starting_model, starting_parts
from camt.storage.files import write_json, write_lines
from camt.storage.store import Artifact, Work


def reads(job: Job) -> Reads:
    settings = job.recipe.subwords.without("mask") | job.recipe.corpus.only("source", "target")
    earlier = starting_model(job)
    inputs = starting_parts(job, *subword_files(earlier)) if earlier else {}
    return Reads(settings, job.parts("audit", "train.source", "train.target") | inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.corpus.bpe import learn_codes

    corpus, settings, train = job.recipe.corpus, job.recipe.subwords, usable_rows(job)["train"]
    if earlier := starting_model(job):
        copy_subwords(earlier, work.output)
    elif settings.tokeniser == "exact":
        cased = str.lower if settings.lowercase else str
        write_json(work.output / CARRIER_FILE, Carrier.learn([(cased(row.source), cased(row.target)) for row in train]))
    sources, targets = tokenise_rows(job, tokeniser_in(job, work.output), train)
    write_lines(work.output / f"train.tok.{corpus.source}", sources)
    write_lines(work.output / f"train.tok.{corpus.target}", targets)
    if not earlier:
        (work.output / "codes.txt").write_bytes(learn_codes(sources + targets, settings.merges, job.progress).encode())
    return Contents(facts={"merges": (work.output / "codes.txt").read_bytes().count(b"\n") - 1})


def subword_files(artifact: Artifact) -> list[str]:
    """Those of the subwords that a model keeps."""
    return [name for name in ("codes.txt", CARRIER_FILE) if name in artifact.manifest.files]


def copy_subwords(artifact: Artifact, folder: Path) -> None:
    for name in subword_files(artifact):
        shutil.copyfile(artifact.path / name, folder / name)


def tokeniser_in(job: Job, folder: Path) -> Tokeniser:
    return Tokeniser(job.recipe.corpus.source, job.recipe.corpus.target, job.recipe.subwords.lowercase, folder)


def tokenise_rows(job: Job, tokeniser: Tokeniser, rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    batches = in_batches(rows, 500, "tokenising", job.progress)
    pairs = [tokeniser.pair(row.source, row.target) for batch in batches for row in batch]
    return [source for source, _ in pairs], [target for _, target in pairs]


SUBWORDS = Stage("subwords", 1, ("audit",), reads, make)
