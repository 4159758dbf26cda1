"""camt init and camt serve."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from camt.cli.options import Assignments, StoreFolder
from camt.errors import UserError
from camt.flows.deployments import deployment_file
from camt.schemas.loading import absolute, load_recipe, parse_overrides, validate_recipe
from camt.starter.recipe import recipe_text, starter_settings
from camt.storage.store import Store


def init(
    files: Annotated[
        list[Path] | None, Argument(help="A table; or files of sources, targets and perhaps pictures' names.")
    ] = None,
    assignments: Assignments = None,
    store: StoreFolder = None,
) -> None:
    """Write a recipe for your data, and a prefect.yaml that deploys it, into this folder."""
    _, given = absolute("demo", parse_overrides(assignments or []))
    name = given.pop("name", None) or (re.sub("[^A-Za-z0-9]+", "-", files[0].stem).strip("-")[:60] if files else "")
    recipe, deployments = Path(f"{name or 'recipe'}.yaml"), Path("prefect.yaml")
    if recipe.exists() or recipe == deployments:
        raise UserError(f"{recipe} would be overwritten. Remove it, or give another name with --set name=NAME.")
    settings, notes = {"extends": "multi30k-cpu" if "corpus.images" in given else "demo", **given}, list[str]()
    if files:
        from camt.device import best_device

        settings, notes = starter_settings(files, given, gpu=best_device().type == "cuda")
    validate_recipe(recipe.stem, {key: value for key, value in settings.items() if key != "extends"}, str(recipe))
    recipe.write_text(recipe_text(settings, Path.cwd()), encoding="utf-8")
    written = [recipe]
    if not deployments.exists():
        deployments.write_text(deployment_file(str(recipe.resolve()), Store(store).root), encoding="utf-8")
        written.append(deployments)
    print(*notes, f"Wrote {' and '.join(map(str, written))}. Next: camt run {recipe}", sep="\n")


def serve(
    recipe: Annotated[str, Argument(help="What the deployments run, unless a run names another.")] = "demo",
    assignments: Assignments = None,
    port: Annotated[int, Option(min=1, max=65535, help="Of the server, if one has to be started.")] = 4200,
    store: StoreFolder = None,
) -> None:
    """Serve the deployments and the dashboard, until Ctrl-C."""
    recipe, overrides = absolute(recipe, parse_overrides(assignments or []))
    load_recipe(recipe, overrides)
    from camt.flows.serving import serve_deployments

    def announce(dashboard: str, api: str) -> None:
        print(
            f"Dashboard: {dashboard}/deployments\nTo see `camt run` there too: export PREFECT_API_URL={api}", flush=True
        )

    serve_deployments(recipe, overrides, Store(store), port, announce)
