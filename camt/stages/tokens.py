"""The vocabulary, and each split as ids."""

import random

from camt.corpus.vocabulary import Vocabulary
from camt.schemas.manifest import Contents
from camt.schemas.rows import Example, Pair
from camt.stages.audit import findings_of, usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.starting import starting_model, starting_parts
from camt.stages.subwords import subword_files, tokenise_rows, tokeniser_in
from camt.storage.files import digest, lot, write_lines
from camt.storage.lines import read_lines
from camt.storage.store import Work

HELD_OUT_PAIRS = "held-out-pairs"  # kept like a split


def reads(job: Job) -> Reads:
    recipe = job.recipe
    columns = [f"{split}.{name}" for split in findings_of(job).rows for name in ("source", "target", "picture_hash")]
    inputs = job.parts("audit", *columns) | job.parts("subwords", *subword_files(job.upstream["subwords"]))
    settings = recipe.subwords.only("lowercase", "mask") | recipe.corpus.only("source", "target")
    settings |= recipe.questions.only("held_out", "corrupt") if recipe.objective.asks else {}
    return Reads(settings, inputs | job.parts("questions", "pairs") | starting_parts(job, "vocabulary.json"))


def make(job: Job, work: Work) -> Contents:
    from camt.corpus.bpe import Segmenter
    from camt.storage.tables import write_table

    corpus, subwords, splits = job.recipe.corpus, job.upstream["subwords"].path, usable_rows(job)
    tokeniser, segmenter = tokeniser_in(job, subwords), Segmenter((subwords / "codes.txt").read_bytes().decode())
    languages, mask = (corpus.source, corpus.target), job.recipe.subwords.mask
    pieces: dict[str, tuple[list[list[str]], ...]] = {}
    for split, rows in splits.items():
        if split == "train":
            sources, targets = (read_lines(subwords / f"train.tok.{language}") for language in languages)
        else:
            sources, targets = tokenise_rows(job, tokeniser, rows)
        pieces[split] = [segmenter.pieces(line, mask) for line in sources], [segmenter.pieces(line) for line in targets]
        for language, side in zip(languages, pieces[split], strict=True):
            write_lines(work.output / f"{split}.bpe.{language}", map(" ".join, side))

    trained, held_out = _pairs(job)
    texts = sorted({text for pair in trained + held_out for text in (pair.question, pair.answer)})
    asked = {text: segmenter.pieces(tokeniser.question(text)) for text in texts}
    if earlier := starting_model(job):
        vocabulary = Vocabulary.read(earlier.path / "vocabulary.json")
    else:
        vocabulary = Vocabulary.learn([*pieces["train"][0], *pieces["train"][1], *asked.values()])
    vocabulary.write(work.output / "vocabulary.json")

    def ids_of(pair: Pair | None) -> tuple[list[int], list[int]]:
        return (vocabulary.encode(asked[pair.question]), vocabulary.encode(asked[pair.answer])) if pair else ([], [])

    pair_of = {(pair.source, pair.picture_hash): pair for pair in trained}
    tables = {HELD_OUT_PAIRS: [Example([], [], pair.picture_hash, *ids_of(pair)) for pair in held_out]}
    for split, rows in splits.items():
        tables[split] = [
            Example(
                vocabulary.encode(source),
                vocabulary.encode(target),
                row.picture_hash,
                *ids_of(pair_of.get((row.source, row.picture_hash or "")) if split == "train" else None),
            )
            for row, source, target in zip(rows, *pieces[split], strict=True)
        ]
    for name, examples in tables.items():
        write_table(work.output / f"{name}.parquet", Example, examples)
    parts = {name: digest(examples) for name, examples in tables.items()}
    return Contents(parts=parts, facts={"vocabulary": len(vocabulary.pieces)})


def examples_of(job: Job, split: str) -> list[Example]:
    from camt.storage.tables import read_table

    return read_table(job.upstream["tokens"].path / f"{split}.parquet", Example)


def _pairs(job: Job) -> tuple[list[Pair], list[Pair]]:
    """Those to train on, and those held out to measure VQA."""
    from camt.storage.tables import read_table

    questions, settings = job.upstream.get("questions"), job.recipe.questions
    trained, held_out = list[Pair](), list[Pair]()
    for pair in sorted(read_table(questions.path / "pairs.parquet", Pair), key=lambda p: p[:2]) if questions else []:
        (held_out if lot("held out", pair.picture_hash) < settings.held_out else trained).append(pair)
    if settings.corrupt == "source":
        return [pair._replace(question=pair.source) for pair in trained], held_out
    if settings.corrupt:
        random.Random(0).shuffle(trained)
        field, others = settings.corrupt.removesuffix("s"), trained[1:] + trained[:1]
        trained = [p._replace(**{field: getattr(other, field)}) for p, other in zip(trained, others, strict=True)]
    return trained, held_out


TOKENS = Stage("tokens", 2, ("audit", "subwords", "questions"), reads, make)
