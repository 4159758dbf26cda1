"""camt ls, show, path, diff and alias."""

import json
from typing import Annotated

import yaml
from typer import Argument, Option

from camt.cli.options import AsJson, StoreFolder, Version
from camt.cli.printing import print_scores, print_table
from camt.schemas.manifest import Run, describe
from camt.schemas.results import Scores
from camt.stages.changes import changed_settings, describe_changes
from camt.storage.files import read_json
from camt.storage.runs import aliases_of, artifact_of, find_run, list_runs, set_alias
from camt.storage.store import Store


def ls(store: StoreFolder = None, as_json: AsJson = False) -> None:
    """List the versions in the store."""
    opened = Store(store)
    runs = list_runs(opened)
    if as_json:
        fields = {"created", "artifacts", "changes"}
        listed = {r.label: r.model_dump(mode="json", include=fields) | {"aliases": _aliases(opened, r)} for r in runs}
        print(json.dumps(listed))
    elif runs:
        rows = (
            [
                " ".join([run.label, *(f"@{name}" for name in _aliases(opened, run))]),
                f"{run.created.astimezone():%Y-%m-%d %H:%M}",
                list(run.artifacts)[-1],
                _bleu(opened, run),
            ]
            for run in runs
        )
        print_table(["version", "created", "last stage", "BLEU"], rows)
    else:
        print(f"The store {opened.root} has no versions yet. Try: camt run demo")


def show(version: Version, store: StoreFolder = None, as_json: AsJson = False) -> None:
    """Show a version's recipe, artifacts, lineage and scores."""
    opened = Store(store)
    run = find_run(opened, version)
    manifests = {stage: artifact_of(opened, run, stage).manifest for stage in run.artifacts}
    scores, older = _scores(opened, run), sorted(list_runs(opened), key=lambda other: other.created)
    lineage = {
        stage: {
            "first in": next(other.label for other in older if other.artifacts.get(stage) == manifest.key),
            "made from": ", ".join(dict.fromkeys(name.partition("/")[0] for name in manifest.inputs if "/" in name)),
        }
        for stage, manifest in manifests.items()
    }
    if as_json:
        stages = {stage: manifest.model_dump(mode="json") for stage, manifest in manifests.items()}
        splits = scores.model_dump(mode="json")["splits"] if scores else {}
        print(
            json.dumps(
                {
                    "run": run.label,
                    "recipe": run.recipe,
                    "stages": stages,
                    "lineage": lineage,
                    "changes": run.changes,
                    "scores": splits,
                }
            )
        )
        return
    print(f"{run.label}\n\n{yaml.safe_dump(run.recipe, sort_keys=False, allow_unicode=True, default_flow_style=None)}")
    rows = ([s, m.key[:12], *lineage[s].values(), f"{m.seconds:.1f}", describe(m.facts)] for s, m in manifests.items())
    print_table(["stage", "key", "first in", "made from", "seconds", ""], rows, right=["seconds"])
    if run.changes:
        print(f"\nSince the version before: {run.changes}")
    if scores:
        print_scores(scores)


def path(version: Version, stage: Annotated[str, Argument(help="Such as model.")], store: StoreFolder = None) -> None:
    """Print the folder of a version's artifact."""
    opened = Store(store)
    print(artifact_of(opened, find_run(opened, version, stage), stage).path)


def diff(first: Version, second: Version, store: StoreFolder = None, as_json: AsJson = False) -> None:
    """Compare two versions' settings, data and scores."""
    opened = Store(store)
    old, new = find_run(opened, first), find_run(opened, second)
    settings, data = changed_settings(old.recipe, new.recipe), describe_changes(opened, old.artifacts, new.artifacts)
    stages = [stage for stage in old.artifacts | new.artifacts if old.artifacts.get(stage) != new.artifacts.get(stage)]
    before, after = _headlines(opened, old), _headlines(opened, new)
    scores = {name: (before.get(name), after.get(name)) for name in before | after}
    if as_json:
        print(json.dumps({"settings": settings, "data": data, "stages": stages, "scores": scores}))
        return
    print(f"Data: {data or 'the same rows and pictures'}\nStages that differ: {', '.join(stages) or 'none'}\n")
    if settings:
        print_table(
            ["setting", old.label, new.label], ([key, *map(json.dumps, both)] for key, both in settings.items())
        )
        print()
    if scores:
        rows = (
            [
                name,
                *("" if value is None else f"{value:.2f}" for value in (a, b)),
                "" if a is None or b is None else f"{b - a:+.2f}",
            ]
            for name, (a, b) in scores.items()
        )
        print_table(["score", old.label, new.label, "change"], rows, right=[old.label, new.label, "change"])


def alias(
    version: Version,
    name: Annotated[str, Argument(metavar="ALIAS", help="Such as production.")],
    remove: Annotated[bool, Option("--remove", help="Take the alias away instead.")] = False,
    store: StoreFolder = None,
) -> None:
    """Give a version another name, such as NAME@production."""
    opened = Store(store)
    with opened.in_use():
        run = find_run(opened, version)
        set_alias(opened, run.name, name, None if remove else run.number)
    print(f"{run.name}@{name} is {'gone' if remove else run.label}")


def _aliases(store: Store, run: Run) -> list[str]:
    return [name for name, number in aliases_of(store, run.name).items() if number == run.number]


def _headlines(store: Store, run: Run) -> dict[str, float]:
    splits = scores.splits if (scores := _scores(store, run)) else {}
    return {f"{split} {name}": score.value for split, found in splits.items() for name, score in found.headline.items()}


def _scores(store: Store, run: Run) -> Scores | None:
    artifact = store.open("scores", run.artifacts["scores"]) if "scores" in run.artifacts else None
    return read_json(artifact.path / "scores.json", Scores) if artifact else None


def _bleu(store: Store, run: Run) -> str:
    splits = scores.splits if (scores := _scores(store, run)) else {}
    return ", ".join(f"{name} {s.headline['bleu'].value:.1f}" for name, s in splits.items() if "bleu" in s.headline)
