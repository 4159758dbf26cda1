"""One self-contained page about the run."""

from camt.evaluation.published import published_beside
from camt.schemas.manifest import Contents
from camt.schemas.results import WRONG_PICTURES, Analysis, Curves, Scores
from camt.stages.audit import album_of, findings_of, held_out_splits, usable_rows
from camt.stages.questions import tries_of
from camt.stages.scores import hypotheses_of
from camt.stages.stage import Job, Reads, Stage
from camt.storage.files import read_json
from camt.storage.store import Work


def reads(job: Job) -> Reads:
    inputs = job.parts("audit", "rows.parquet", "findings.json") | job.parts("model", "curves.json")
    inputs |= job.parts("questions", "pairs.parquet", "rejected.parquet") | job.parts("analysis", "analysis.json")
    inputs |= job.parts("translations", *job.upstream["translations"].manifest.files) | job.parts(
        "scores", "scores.json"
    )
    settings = job.recipe.corpus.only("name", "source", "target")
    settings["pictures checked"] = _pictures_checked(job)
    return Reads({"name": job.recipe.name, "corpus": settings, **job.recipe.subwords.only("mask", "tokeniser")}, inputs)


def make(job: Job, work: Work) -> Contents:
    from camt.evaluation.report import Evidence, choose_samples, render_report
    from camt.questions.page import funnel

    recipe, questions, rows, findings = job.recipe, job.upstream.get("questions"), usable_rows(job), findings_of(job)
    evidence = Evidence(
        scores=read_json(job.upstream["scores"].path / "scores.json", Scores),
        curves=read_json(job.upstream["model"].path / "curves.json", Curves),
        analysis=read_json(job.upstream["analysis"].path / "analysis.json", Analysis),
        findings=findings,
        published=published_beside(recipe, findings.rows),
        funnel=funnel(tries_of(questions)) if questions else [],
        samples={split: choose_samples(rows[split], hypotheses_of(job, split)) for split in held_out_splits(job)},
        pictured=sum(row.picture_hash is not None for row in rows["train"]),
        pictures_checked=_pictures_checked(job),
    )
    album = album_of(job) if recipe.objective.uses_pictures else None
    (work.output / "report.html").write_text(render_report(recipe, evidence, album), encoding="utf-8")
    return Contents()


def _pictures_checked(job: Job) -> bool:
    return WRONG_PICTURES in job.upstream["audit"].manifest.facts


NEEDS = ("corpus", "audit", "questions", "model", "translations", "analysis", "scores")
REPORT = Stage("report", 2, NEEDS, reads, make)
