"""camt init and camt serve."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from camt.cli.options import Assignments, StoreFolder
from camt.errors import UserError
from camt.flows.deployments import deployment_file
from camt.schemas.loading import absolute, load_recipe, parse_overrides
from camt.storage.store import Store


def init(store: StoreFolder = None) -> None:
    """Write a starter recipe and prefect.yaml into this folder."""
    files = {
        Path("recipe.yaml"): "extends: demo\n",
        Path("prefect.yaml"): deployment_file(str(Path("recipe.yaml").resolve()), Store(store).root),
    }
    if present := [str(path) for path in files if path.exists()]:
        raise UserError(f"{' and '.join(present)} would be overwritten.")
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")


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
