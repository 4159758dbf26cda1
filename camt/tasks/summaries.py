"""The tables and plots on a stage's page. They hold counts and camt's own words, and no text from a corpus."""

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from camt.schemas.recipe import Recipe
from camt.schemas.results import Curves, Findings, Scores
from camt.stages.questions import tries_of
from camt.storage.files import read_json
from camt.storage.store import Artifact


def summarise(artifact: Artifact, recipe: Recipe) -> None:
    match artifact.manifest.stage:
        case "audit":
            found = read_json(artifact.path / "findings.json", Findings)
            rows: list[dict[str, str | int | float]] = [
                {"finding": "usable", "split": split, "rows": count, "lines": "", "outcome": ""}
                for split, count in found.rows.items()
            ]
            rows += [
                {
                    "finding": f.check,
                    "split": f.split,
                    "rows": len(f.lines),
                    "lines": f.where,
                    "outcome": f.outcome,
                }
                for f in found.findings
            ]
            create_table_artifact(rows, "audit", "The audit")
        case "questions":
            from camt.questions.page import funnel, score_figure

            tries = tries_of(artifact)
            create_table_artifact(funnel(tries), "question-funnel", "The question funnel")
            if figure := score_figure(tries, recipe.questions):
                create_markdown_artifact(f"![Scores and thresholds]({figure})", "question-scores", "The filters")
        case "model":
            from camt.evaluation.figures import curves_figure

            figure = curves_figure(read_json(artifact.path / "curves.json", Curves))
            create_markdown_artifact(f"![Each loss, by step]({figure})", "curves", "The training curves")
        case "scores":
            rows = [
                {"split": split, "pictures": condition, **{name: round(s.value, 2) for name, s in metrics.items()}}
                for split, result in read_json(artifact.path / "scores.json", Scores).splits.items()
                for condition, metrics in result.conditions.items()
            ]
            create_table_artifact(rows, "scores", "The scores")
