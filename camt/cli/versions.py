"""camt ls, show and path."""

import json
from typing import Annotated

import yaml
from typer import Argument

from camt.cli.options import AsJson, StoreFolder, Version
from camt.cli.printing import describe, print_scores, print_table
from camt.schemas.manifest import Run
from camt.schemas.results import Scores
from camt.storage.files import read_json
from camt.storage.runs import artifact_of, find_run, list_runs
from camt.storage.store import Store


def ls(store: StoreFolder = None, as_json: AsJson = False) -> None:
    """List the versions in the store."""
    opened = Store(store)
    runs = list_runs(opened)
    if as_json:
        print(json.dumps({run.label: run.model_dump(mode="json", include={"created", "artifacts"}) for run in runs}))
    elif runs:
        rows = (
            [run.label, f"{run.created.astimezone():%Y-%m-%d %H:%M}", list(run.artifacts)[-1], _bleu(opened, run)]
            for run in runs
        )
        print_table(["version", "created", "last stage", "BLEU"], rows)
    else:
        print(f"The store {opened.root} has no versions yet. Try: camt run demo")


def show(version: Version, store: StoreFolder = None, as_json: AsJson = False) -> None:
    """Show a version's recipe, artifacts and scores."""
    opened = Store(store)
    run = find_run(opened, version)
    manifests = {stage: artifact_of(opened, run, stage).manifest for stage in run.artifacts}
    scores = _scores(opened, run)
    if as_json:
        stages = {stage: manifest.model_dump(mode="json") for stage, manifest in manifests.items()}
        splits = scores.model_dump(mode="json")["splits"] if scores else {}
        print(json.dumps({"run": run.label, "recipe": run.recipe, "stages": stages, "scores": splits}))
        return
    print(f"{run.label}\n\n{yaml.safe_dump(run.recipe, sort_keys=False, allow_unicode=True, default_flow_style=None)}")
    rows = ([stage, m.key[:12], f"{m.seconds:.1f}", describe(m.facts)] for stage, m in manifests.items())
    print_table(["stage", "key", "seconds", ""], rows, right=["seconds"])
    if scores:
        print_scores(scores)


def path(version: Version, stage: Annotated[str, Argument(help="Such as model.")], store: StoreFolder = None) -> None:
    """Print the folder of a version's artifact."""
    opened = Store(store)
    print(artifact_of(opened, find_run(opened, version, stage), stage).path)


def _scores(store: Store, run: Run) -> Scores | None:
    artifact = store.open("scores", run.artifacts["scores"]) if "scores" in run.artifacts else None
    return read_json(artifact.path / "scores.json", Scores) if artifact else None


def _bleu(store: Store, run: Run) -> str:
    splits = scores.splits if (scores := _scores(store, run)) else {}
    return ", ".join(f"{name} {s.headline['bleu'].value:.1f}" for name, s in splits.items() if "bleu" in s.headline)
