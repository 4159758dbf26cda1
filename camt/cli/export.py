"""camt export."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from camt.cli.options import StoreFolder, Version
from camt.stages.versions import job_of
from camt.storage.files import new_path
from camt.storage.runs import find_run
from camt.storage.store import Store


def export(
    version: Version,
    path: Annotated[Path, Argument(help="A file or folder that does not exist yet.")],
    kind: Annotated[
        Literal["jsonl", "parquet", "vqa"] | None, Option("--format", help="Else PATH's ending decides.")
    ] = None,
    store: StoreFolder = None,
) -> None:
    """Write a version's question pairs as JSONL, Parquet or Multi30K-VQA's files."""
    from camt.exporting.pairs import export_pairs

    opened = Store(store)
    with new_path(path) as temporary:
        count = export_pairs(
            job_of(opened, find_run(opened, version, "questions")),
            temporary,
            kind or ("parquet" if path.suffix == ".parquet" else "jsonl"),
        )
    print(f"Wrote {count:,} pairs to {path}")
