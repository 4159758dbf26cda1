"""Running recipes in this process, and the command in another."""

import subprocess
import sys
from pathlib import Path

from camt.schemas.loading import load_recipe
from camt.schemas.rows import Pair
from camt.stages.pipeline import stages_until
from camt.stages.running import Runner
from camt.storage.store import Store
from camt.storage.tables import read_table

BIN = Path(sys.executable).parent


def run(overrides, store, recipe="multi30k-cpu", until=None):
    return Runner(load_recipe(recipe, overrides), Store(store), stages_until(until)).run_in_threads()


def built_stages(summary):
    return {name for name, outcome in summary.stages.items() if outcome.status == "built"}


def tables_of(summary):
    """The accepted pairs and the rejected ones."""
    return [read_table(summary.stages["questions"].path / f"{name}.parquet", Pair) for name in ("pairs", "rejected")]


def as_options(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={value}")]


def camt(*arguments, **options):
    command = [BIN / "camt", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
