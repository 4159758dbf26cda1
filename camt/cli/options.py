"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RecipeName = Annotated[str, Argument(metavar="RECIPE", help="A built-in recipe, such as demo, or a YAML file.")]
Version = Annotated[str, Argument(metavar="NAME@VERSION", help="Such as demo@2 or demo@latest.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")]
Until = Annotated[str | None, Option(metavar="STAGE", help="Only this stage and what it is made from.")]
StoreFolder = Annotated[Path | None, Option("--store", metavar="DIR", help="Else $CAMT_STORE, else ./camt-store.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Cluster = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Share the work over this Ray cluster.")]
