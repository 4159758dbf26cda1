"""One self-contained page about the run."""

from camt.schemas.manifest import Contents
from camt.schemas.results import Curves, Scores
from camt.schemas.rows import Pair
from camt.stages.audit import album_of, findings_of, held_out_splits, usable_rows
from camt.stages.scores import hypotheses_of
from camt.stages.stage import Job, Reads, Stage
from camt.storage.files import read_json
from camt.storage.store import Work

THUMBNAIL_PIXELS = 192


def reads(job: Job) -> Reads:
    inputs = job.parts("audit", "rows.parquet", "findings.json") | job.parts("model", "curves.json")
    inputs |= job.parts("questions", "pairs.parquet", "rejected.parquet") | job.parts("scores", "scores.json")
    inputs |= job.parts("translations", *job.upstream["translations"].manifest.files)
    return Reads(job.recipe.only("name") | job.recipe.corpus.only("source", "target"), inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.evaluation.report import choose_samples, render_report
    from camt.storage.tables import read_table
    from camt.vision.pictures import data_url

    questions, corpus, rows = job.upstream.get("questions"), job.recipe.corpus, usable_rows(job)
    tables = [questions.path / name for name in ("pairs.parquet", "rejected.parquet")] if questions else []
    samples = {split: choose_samples(rows[split], hypotheses_of(job, split, "txt")) for split in held_out_splits(job)}
    shown = {sample.row.picture_hash for chosen in samples.values() for sample in chosen if sample.row.picture_hash}
    thumbnails = {}
    if shown:
        album = album_of(job)
        thumbnails = {picture: data_url(album.open(picture), THUMBNAIL_PIXELS) for picture in shown}
    page = render_report(
        title=f"{job.recipe.name}: {corpus.source} → {corpus.target}",
        scores=read_json(job.upstream["scores"].path / "scores.json", Scores),
        curves=read_json(job.upstream["model"].path / "curves.json", Curves),
        findings=findings_of(job),
        tries=[pair for table in tables for pair in read_table(table, Pair)],
        samples=samples,
        thumbnails=thumbnails,
    )
    (work.output / "report.html").write_text(page, encoding="utf-8")
    return Contents()


REPORT = Stage("report", 1, ("corpus", "audit", "questions", "model", "translations", "scores"), reads, make)
