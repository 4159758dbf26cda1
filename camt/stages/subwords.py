"""Joint BPE codes, learnt on the Moses-tokenised training text."""

from collections.abc import Sequence

from camt.progress import in_batches
from camt.schemas.manifest import Contents
from camt.stages.audit import usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.starting import starting_model, starting_parts
from camt.storage.files import write_lines
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    settings = job.recipe.subwords.without() | job.recipe.corpus.only("source", "target")
    return Reads(settings, job.parts("audit", "train.source", "train.target") | starting_parts(job, "codes.txt"))


def make(job: Job, work: Work) -> Contents:
    from camt.corpus.bpe import learn_codes

    corpus, train = job.recipe.corpus, usable_rows(job)["train"]
    sources = tokenise(job, corpus.source, [row.source for row in train])
    targets = tokenise(job, corpus.target, [row.target for row in train])
    write_lines(work.output / f"train.tok.{corpus.source}", sources)
    write_lines(work.output / f"train.tok.{corpus.target}", targets)
    if earlier := starting_model(job):
        codes = (earlier.path / "codes.txt").read_bytes().decode()
    else:
        codes = learn_codes(sources + targets, job.recipe.subwords.merges, job.progress)
    (work.output / "codes.txt").write_bytes(codes.encode())
    return Contents(facts={"merges": codes.count("\n") - 1})


def tokenise(job: Job, language: str, texts: Sequence[str]) -> list[str]:
    from camt.corpus.moses import Moses

    moses = Moses(language, job.recipe.subwords.lowercase)
    return [moses.tokenise(text) for batch in in_batches(texts, 500, "tokenising", job.progress) for text in batch]


SUBWORDS = Stage("subwords", 1, ("audit",), reads, make)
