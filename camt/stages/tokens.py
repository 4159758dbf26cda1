"""The vocabulary, and each split as ids."""

from camt.corpus.vocabulary import Vocabulary
from camt.schemas.manifest import Contents
from camt.schemas.rows import Example, Pair
from camt.stages.audit import findings_of, usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.stages.starting import starting_model, starting_parts
from camt.stages.subwords import tokenise
from camt.storage.files import digest, write_lines
from camt.storage.lines import read_lines
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    columns = [f"{split}.{name}" for split in findings_of(job).rows for name in ("source", "target", "picture_hash")]
    inputs = job.parts("audit", *columns) | job.parts("subwords", "codes.txt") | job.parts("questions", "pairs")
    settings = job.recipe.subwords.only("lowercase") | job.recipe.corpus.only("source", "target")
    return Reads(settings, inputs | starting_parts(job, "vocabulary.json"))


def make(job: Job, work: Work) -> Contents:
    from camt.corpus.bpe import Segmenter
    from camt.storage.tables import read_table, write_table

    corpus, subwords, splits = job.recipe.corpus, job.upstream["subwords"].path, usable_rows(job)
    segmenter = Segmenter((subwords / "codes.txt").read_bytes().decode())
    pieces: dict[tuple[str, str], list[list[str]]] = {}
    for split, rows in splits.items():
        for side, language in (("source", corpus.source), ("target", corpus.target)):
            if split == "train":
                tokenised = read_lines(subwords / f"train.tok.{language}")
            else:
                tokenised = tokenise(job, language, [getattr(row, side) for row in rows])
            pieces[split, side] = [segmenter.pieces(line) for line in tokenised]
            write_lines(work.output / f"{split}.bpe.{language}", map(" ".join, pieces[split, side]))

    questions = job.upstream.get("questions")
    pairs = read_table(questions.path / "pairs.parquet", Pair) if questions else []
    texts = sorted({text for pair in pairs for text in (pair.question, pair.answer)})
    asked = dict(zip(texts, map(segmenter.pieces, tokenise(job, corpus.source, texts)), strict=True))
    if earlier := starting_model(job):
        vocabulary = Vocabulary.read(earlier.path / "vocabulary.json")
    else:
        vocabulary = Vocabulary.learn([*pieces["train", "source"], *pieces["train", "target"], *asked.values()])
    vocabulary.write(work.output / "vocabulary.json")
    pair_ids: dict[tuple[str, str | None], tuple[list[int], list[int]]] = {
        (pair.source, pair.picture_hash): (
            vocabulary.encode(asked[pair.question]),
            vocabulary.encode(asked[pair.answer]),
        )
        for pair in pairs
    }

    parts = {}
    for split, rows in splits.items():
        examples = []
        for row, source, target in zip(rows, pieces[split, "source"], pieces[split, "target"], strict=True):
            question, answer = (split == "train" and pair_ids.get((row.source, row.picture_hash))) or ([], [])
            examples.append(
                Example(vocabulary.encode(source), vocabulary.encode(target), row.picture_hash, question, answer)
            )
        write_table(work.output / f"{split}.parquet", Example, examples)
        parts[split] = digest(examples)
        parts[f"{split}.source"] = digest([(example.source, example.picture_hash) for example in examples])
    return Contents(parts=parts, facts={"vocabulary": len(vocabulary.pieces)})


def examples_of(job: Job, split: str) -> list[Example]:
    from camt.storage.tables import read_table

    return read_table(job.upstream["tokens"].path / f"{split}.parquet", Example)


TOKENS = Stage("tokens", 1, ("audit", "subwords", "questions"), reads, make)
