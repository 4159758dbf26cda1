"""camt translate."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import tee
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option

from camt.cli.options import StoreFolder
from camt.errors import UserError
from camt.exporting.tables import Rows, table_rows, write_table
from camt.storage.files import whole
from camt.storage.lines import clean, opened, text_lines
from camt.storage.sheets import TABLES


def translate(
    model: Annotated[str, Argument(help="NAME@VERSION, or a model's folder.")],
    text: Annotated[str | None, Argument(help="One sentence. Without it or --input, standard input is read.")] = None,
    image: Annotated[Path | None, Option(metavar="FILE", help="The picture that goes with TEXT.")] = None,
    input_file: Annotated[Path | None, Option("--input", metavar="FILE", help="A table, or a sentence a line.")] = None,
    output_file: Annotated[Path | None, Option("--output", metavar="FILE", help="Else standard output.")] = None,
    n_best: Annotated[int | None, Option(min=1, metavar="N", help="A JSON list of N, with scores, a line.")] = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The table's column to translate.")] = None,
    picture_column: Annotated[str | None, Option(metavar="NAME", help="Its column of pictures; '' for none.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Its sheet.")] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="Its pictures. Else they are looked for beside it.")
    ] = None,
    store: StoreFolder = None,
) -> None:
    """Translate a sentence, a table or lines of text, with or without pictures."""
    table = input_file if input_file and (input_file.suffix.lower() in TABLES or column) else None
    if text is not None and input_file:
        raise UserError("Give TEXT or --input, not both.")
    if image and text is None:
        raise UserError("--image goes with one sentence, given as TEXT. A table can name a picture for each row.")
    if not table and (column or picture_column or sheet or images):
        raise UserError("--column, --picture-column, --sheet and --images go with a table, given as --input.")
    if output_file and (output_file.is_dir() or not output_file.parent.is_dir()):
        raise UserError(f"--output {output_file} must name a file in a folder that exists.")
    if input_file and not input_file.exists():
        raise UserError(f"Cannot read {input_file}: there is no such file.")
    if input_file and output_file and output_file.exists() and output_file.samefile(input_file):
        raise UserError(f"--output would overwrite the input {input_file}. Name another file.")
    as_csv = bool(output_file and output_file.suffix.lower() in (".csv", ".tsv") and not n_best)
    if (
        output_file
        and output_file.suffix.lower() in TABLES
        and not as_csv
        and not (n_best and "json" in output_file.suffix)
    ):
        raise UserError(
            f"--output cannot be {output_file.suffix} here. It is text, .csv or .tsv; with --n-best, .jsonl."
        )

    from camt.translator import CHUNK, Translator

    translator = Translator.load(model, store)
    if table:
        chosen, rows = table_rows(table, sheet, column, picture_column, images, translator.settings)
        print(f"Translating {chosen}.", file=sys.stderr)
    else:
        rows = _lines(input_file) if text is None else [(text, image)]
    typed = text is None and not input_file and sys.stdin.isatty()
    rows, again = tee(rows)
    found = zip(again, translator.stream(rows, n_best or 1, 1 if typed else CHUNK), strict=True)
    with _output(output_file) as file:
        if as_csv and output_file:
            write_table(file, found, "\t" if output_file.suffix.lower() == ".tsv" else ",", header=bool(table))
            return
        for _, hypotheses in found:
            ranked = [{"text": hypothesis.text, "score": round(hypothesis.score, 4)} for hypothesis in hypotheses]
            print(
                json.dumps(ranked, ensure_ascii=False) if n_best else hypotheses[0].text,
                file=file,
                flush=not output_file,
            )


def _lines(path: Path | None) -> Rows:
    with opened(path) if path else nullcontext(sys.stdin.buffer) as stream:
        for line in text_lines(stream, path or "Standard input"):
            yield clean(line), None


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    """A file is replaced only by a whole result."""
    if path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False) as file:
            yield file
        return
    device = path.exists() and not path.is_file()
    with (
        nullcontext(path) if device else whole(path.resolve()) as place,
        place.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file
