"""The test sentences that the language model finds ambiguous, like MMT-VQA's Test2016-con."""

from camt.questions.checks import read_reply
from camt.questions.prompts import built_in_style
from camt.schemas.manifest import Contents
from camt.schemas.rows import Caption, Pair
from camt.stages.asking import asking, model_of
from camt.stages.audit import held_out_parts, held_out_splits, usable_rows
from camt.stages.stage import Job, Reads, Stage
from camt.storage.files import digest
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    settings = {"model": model_of(job), "prompt": digest(built_in_style("ambiguity"))}
    return Reads({**settings}, job.parts("audit", *held_out_parts(job, "source")))


def make(job: Job, work: Work) -> Contents:
    from camt.storage.tables import write_table

    rows = usable_rows(job)
    captions = sorted({Caption(row.source, "", 0) for split in held_out_splits(job) for row in rows[split]})
    with asking(job, built_in_style("ambiguity")) as (replies, back_end):
        said = replies.to([replies.request(caption, 1) for caption in captions], back_end) if captions else []
    judged = [read_reply(caption, 1, reply) for caption, reply in zip(captions, said, strict=True)]
    ambiguous = [pair for pair in judged if pair.type.casefold() == "ambiguous"]
    write_table(work.output / "ambiguous.parquet", Pair, ambiguous)
    facts = {"sentences": len(captions), "ambiguous": len(ambiguous), "unreadable": sum(bool(p.reason) for p in judged)}
    return Contents(facts={**facts, "requests": replies.asked, "dollars": round(replies.budget.spent, 4)})


def ambiguous_sources(job: Job) -> set[str]:
    from camt.storage.tables import read_table

    chosen = job.upstream.get("ambiguity")
    return {pair.source for pair in read_table(chosen.path / "ambiguous.parquet", Pair)} if chosen else set()


AMBIGUITY = Stage("ambiguity", 1, ("audit",), reads, make, wanted=lambda recipe: recipe.evaluation.ambiguous)
