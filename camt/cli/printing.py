"""Tables for people and JSON for programs."""

import json
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table

from camt.evaluation.names import METRIC_NAMES
from camt.schemas.manifest import describe
from camt.schemas.results import Scores
from camt.stages.running import Summary


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[str] = ()) -> None:
    columns = (Column(name, justify="right" if name in right else "left", overflow="fold") for name in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_scores(scores: Scores) -> None:
    metrics = list(dict.fromkeys(name for result in scores.splits.values() for name in result.headline))
    rows = [
        [name, condition, *(f"{values[metric].value:.2f}" if metric in values else "" for metric in metrics)]
        for split, result in scores.splits.items()
        for name, subset in ((split, result), (f"{split}, unseen", result.subsets.get("unseen")))
        for condition, values in (subset.conditions.items() if subset else ())
    ]
    if rows:
        names = [METRIC_NAMES[name] for name in metrics]
        print()
        print_table(["split", "pictures", *names], rows, right=names)
    if scores.verdict:
        print(f"\n{scores.verdict.text}")


def print_summary(summary: Summary) -> None:
    print(f"{summary.run}\n")
    rows = (
        [name, outcome.status, f"{outcome.seconds:.1f}" if outcome.path else "", describe(outcome.facts)]
        for name, outcome in summary.stages.items()
    )
    print_table(["stage", "status", "seconds", ""], rows, right=["seconds"])
    if summary.findings:
        print("", *summary.findings, sep="\n")
    if summary.scores:
        print_scores(summary.scores)
    print()
    for stage, title, name in (("questions", "Questions", "dataset.html"), ("report", "Report", "report.html")):
        if folder := summary.stages[stage].path:
            print(f"{title}: {folder / name}")


def print_summary_json(summary: Summary) -> None:
    splits = summary.scores.splits if summary.scores else {}
    conditions = {
        split: {
            condition: {name: score.value for name, score in values.items()}
            for condition, values in result.conditions.items()
        }
        for split, result in splits.items()
    }
    scores = {split: {name: score.value for name, score in result.headline.items()} for split, result in splits.items()}
    unseen = {
        split: {name: score.value for name, score in result.subsets["unseen"].headline.items()}
        for split, result in splits.items()
        if "unseen" in result.subsets
    }
    verdict = summary.scores.verdict.model_dump() if summary.scores and summary.scores.verdict else None
    more = {"scores": scores, "conditions": conditions, "unseen": unseen, "verdict": verdict}
    print(json.dumps(summary.model_dump(mode="json") | more))
