"""The camt command."""

import gc
import io
import os
import signal
import sys

from typer import Typer

from camt.cli import upkeep
from camt.cli.evidence import score, study
from camt.cli.export import export
from camt.cli.questions import calibrate, review
from camt.cli.runs import plan, run
from camt.cli.setup import init, serve
from camt.cli.translate import translate
from camt.cli.versions import alias, diff, ls, path, show
from camt.errors import UserError

app = Typer(
    help="Build picture-aware translation models from captions, translations and pictures.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(init, run, plan, translate, study, score, ls, show, path, diff, alias),
    *(review, calibrate, export, serve, upkeep.verify, upkeep.gc),
):
    app.command()(command)


def main() -> None:
    # A corpus is millions of small objects and few cycles, so the collector's default pace is mostly wasted.
    gc.set_threshold(200_000, 20, 20)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is a Ctrl-C, with its checkpoint
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # where the locale has no arrows
    try:
        app()
    except UserError as error:
        print(f"camt: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as after `| head`
        os._exit(1)
    except OSError as error:  # a full disk, or a file that may not be read
        print(f"camt: {error}. Put that right and run the same command again.", file=sys.stderr)
        sys.exit(2)
