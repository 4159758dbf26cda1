"""A version's accepted pairs, a row for each training row that has one."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from camt.questions.ready_made import write_ready_made
from camt.schemas.rows import Pair, Row
from camt.stages.stage import Job
from camt.storage.files import write_lines
from camt.storage.tables import read_table, write_table


class ExportedPair(NamedTuple):
    line: int
    picture: str | None
    picture_hash: str
    caption: str
    type: str
    question: str
    answer: str
    round: int
    sbert: float | None
    clip: float | None
    verdict: str | None


def export_pairs(job: Job, path: Path, kind: Literal["jsonl", "parquet", "vqa"]) -> int:
    pairs = {pair[:2]: pair for pair in read_table(job.upstream["questions"].path / "pairs.parquet", Pair)}
    corpus = job.upstream["corpus"]
    rows = (row for row in read_table(corpus.path / "rows.parquet", Row) if row.split == "train")
    found = [(row, pairs[key]) for row in rows if (key := (row.source, row.picture_hash or "")) in pairs]
    table = [
        ExportedPair(
            row.line, row.picture, p.picture_hash, p.source, p.type, p.question, p.answer, p.round, p.sbert, p.clip,
            p.verdict,
        )
        for row, p in found
    ]  # fmt: skip
    match kind:
        case "vqa":
            path.mkdir()
            write_ready_made(
                path, {row.line: pair for row, pair in found}, int(corpus.manifest.facts["training lines"])
            )
        case "parquet":
            write_table(path, ExportedPair, table)
        case "jsonl":
            write_lines(path, (json.dumps(row._asdict(), ensure_ascii=False) for row in table))
    return len(table)
