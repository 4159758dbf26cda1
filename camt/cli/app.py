"""The camt command."""

import gc
import sys

from typer import Typer

from camt.cli.export import export
from camt.cli.questions import calibrate, review
from camt.cli.runs import plan, run
from camt.cli.translate import translate
from camt.cli.versions import ls, path, show
from camt.errors import UserError

app = Typer(
    help="Build picture-aware translation models from captions, translations and pictures.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (run, plan, translate, ls, show, path, review, calibrate, export):
    app.command()(command)


def main() -> None:
    # A corpus is millions of small objects and few cycles, so the collector's default pace is mostly wasted.
    gc.set_threshold(200_000, 20, 20)
    try:
        app()
    except UserError as error:
        print(f"camt: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:  # a full disk, or a file that may not be read
        print(f"camt: {error}. Put that right and run the same command again.", file=sys.stderr)
        sys.exit(2)
