"""camt translate."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from camt.cli.options import StoreFolder
from camt.errors import UserError
from camt.storage.files import write_lines
from camt.storage.lines import read_lines, split_lines


def translate(
    model: Annotated[str, Argument(help="NAME@VERSION, or a model's folder.")],
    text: Annotated[str | None, Argument(help="One sentence. Without it or --input, standard input is read.")] = None,
    image: Annotated[Path | None, Option(metavar="FILE", help="The picture that goes with TEXT.")] = None,
    input_file: Annotated[Path | None, Option("--input", metavar="FILE", help="A sentence on each line.")] = None,
    output_file: Annotated[Path | None, Option("--output", metavar="FILE", help="Else standard output.")] = None,
    store: StoreFolder = None,
) -> None:
    """Translate a sentence, with or without its picture, or a file of sentences."""
    if text is not None and input_file:
        raise UserError("Give TEXT or --input, not both.")
    if image and text is None:
        raise UserError("--image goes with one sentence, given as TEXT.")
    if output_file and (output_file.is_dir() or not output_file.parent.is_dir()):
        raise UserError(f"--output {output_file} must name a file in a folder that exists.")
    if text is not None:
        texts = [text]
    else:
        texts = read_lines(input_file) if input_file else split_lines(sys.stdin.buffer.read(), "Standard input")
    if input_file and output_file and output_file.exists() and output_file.samefile(input_file):
        raise UserError(f"--output would overwrite the input {input_file}. Name another file.")

    from camt.translator import Translator

    translations = Translator.load(model, store).translate(texts, [image] * len(texts))
    if output_file:
        write_lines(output_file, translations)
    else:
        sys.stdout.buffer.writelines(f"{line}\n".encode() for line in translations)
