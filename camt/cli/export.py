"""camt export."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from camt.cli.options import StoreFolder, Version
from camt.stages.versions import job_of
from camt.storage.files import new_path
from camt.storage.runs import find_run
from camt.storage.store import Store

Format = Literal["model", "jsonl", "parquet", "vqa"]
BY_ENDING: dict[str, Format] = {".jsonl": "jsonl", ".parquet": "parquet"}


def export(
    version: Version,
    path: Annotated[Path, Argument(help="A file or folder that does not exist yet.")],
    kind: Annotated[Format | None, Option("--format", help="Else model, unless PATH's ending names another.")] = None,
    with_encoder: Annotated[
        bool, Option("--with-encoder", help="Bundle the picture encoder, for use offline.")
    ] = False,
    store: StoreFolder = None,
) -> None:
    """Write a version's model as a self-contained folder, or its question pairs."""
    opened, kind = Store(store), kind or BY_ENDING.get(path.suffix.lower(), "model")
    run = find_run(opened, version, "model" if kind == "model" else "questions")
    with new_path(path) as temporary:
        if kind == "model":
            from camt.exporting.model import export_model

            export_model(job_of(opened, run), run.label, temporary, with_encoder)
            what = f"the model of {run.label}"
        else:
            from camt.exporting.pairs import export_pairs

            what = f"{export_pairs(job_of(opened, run), temporary, kind):,} pairs"
    print(f"Wrote {what} to {path}")
