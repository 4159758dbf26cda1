"""camt study and camt score."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from camt.cli.options import AsJson, Assignments, Cluster, RecipeName, StoreFolder
from camt.cli.printing import print_table
from camt.cli.progress import showing_progress
from camt.errors import UserError
from camt.evaluation.names import METRIC_NAMES
from camt.evaluation.study_table import NOTE, cells
from camt.flows.launch import launch_study
from camt.schemas.loading import load_recipe, parse_overrides
from camt.stages.pipeline import stages_until
from camt.stages.running import Runner
from camt.stages.scores import check_same_rows, headline_of, held_out_of
from camt.stages.versions import job_of
from camt.storage.runs import find_run
from camt.storage.store import Store

if TYPE_CHECKING:
    from camt.evaluation.metrics import Lines


def study(
    name: Annotated[str, Argument(metavar="STUDY", help="A built-in study, such as ablation, or a YAML file.")],
    assignments: Assignments = None,
    base: Annotated[str | None, Option(metavar="RECIPE", help="In place of the study's own recipe.")] = None,
    store: StoreFolder = None,
    ray: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Train every arm of a study with every seed, and compare them in one table."""
    with showing_progress():
        summary = launch_study(name, parse_overrides(assignments or []), base, Store(store), ray)
    if as_json:
        print(json.dumps({"run": summary.run, "path": str(summary.path), **summary.table.model_dump(mode="json")}))
        return
    headings, lines = cells(summary.table)
    print(f"{summary.run}, against {summary.table.baseline}\n")
    print_table(headings, lines, right=headings[2:])
    print(f"\n{NOTE}\nAs HTML, CSV and LaTeX: {summary.path}")


def score(
    recipe: RecipeName,
    hypotheses: Annotated[Path, Argument(metavar="FILE", help="A translation for each row of the split.")],
    split: Annotated[str | None, Option(help="Needed if the corpus has several test splits.")] = None,
    against: Annotated[str | None, Option(metavar="FILE|NAME@VERSION", help="Test the difference from this.")] = None,
    tokenised: Annotated[bool, Option("--tokenised", help="The files are Moses-tokenised, as fairseq's are.")] = False,
    assignments: Assignments = None,
    store: StoreFolder = None,
    as_json: AsJson = False,
) -> None:
    """Score any system's translations of a recipe's test split, as the pipeline scores its own."""
    from camt.evaluation.hypotheses import read_hypotheses

    loaded, opened = load_recipe(recipe, {"audit.pictures": False} | parse_overrides(assignments or [])), Store(store)
    with showing_progress():
        runner = Runner(loaded, opened, stages_until("ambiguity"), record=False)
        runner.run_in_threads()
    job = runner.job("scoring")
    splits = held_out_of(job)
    if (split := split or (next(iter(splits)) if len(splits) == 1 else "")) not in splits:
        raise UserError(f"Name the split with --split. {recipe} has: {', '.join(splits) or 'no test split'}.")
    held_out = splits[split]
    own = read_hypotheses(hypotheses, held_out, tokenised)
    rival: Lines | None = None
    if against and Path(against).is_file():
        rival = read_hypotheses(Path(against), held_out, tokenised)
    elif against:
        check_same_rows(job, other := job_of(opened, find_run(opened, against, "translations")), against)
        rival = headline_of(other, split)

    subsets = {"all": held_out.rows, **held_out.subsets}
    scores = {name: held_out.score(own, rows) for name, rows in subsets.items()}
    tests = {name: held_out.compare(own, rival, rows) for name, rows in subsets.items()} if rival else {}
    if as_json:
        dumped = {name: {metric: found.model_dump() for metric, found in by.items()} for name, by in scores.items()}
        print(json.dumps({"split": split, "scores": dumped, "against": {n: t.model_dump() for n, t in tests.items()}}))
        return
    headings = ["rows", *(METRIC_NAMES[metric] for metric in scores["all"]), "BLEU change" if rival else ""]
    lines = (
        [f"{name} ({len(rows):,})"]
        + [f"{scores[name][metric].value:.2f}" if metric in scores[name] else "" for metric in scores["all"]]
        + [str(tests.get(name, ""))]
        for name, rows in subsets.items()
    )
    print_table(headings, lines, right=headings[1:])
