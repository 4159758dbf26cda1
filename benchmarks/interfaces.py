"""The same work through each way in, and `camt translate` as a whole command."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.decoding import SHORT_TRAINING
from benchmarks.measuring import Bench, Measured, apart, result, seconds
from camt.storage.files import write_lines
from camt.storage.lines import read_lines
from tests.support.corpora import SMALL_MODEL, small_multi30k
from tests.support.running import BIN, as_options, camt, run
from tests.support.servers import prefect_server, running, start, state_of

RECIPE = "multi30k-transformer"


def interfaces(bench: Bench) -> Iterator[dict[str, object]]:
    """From an empty store to the report, with a tiny model, against the command with no server."""
    small_multi30k(bench.data, bench.scratch / "small")
    os.environ["PREFECT_HOME"] = str(bench.scratch / "prefect")
    with prefect_server() as (api, _):
        served = {"env": os.environ | {"PREFECT_API_URL": api}, "stdout": subprocess.PIPE}
        with running(BIN / "camt", "serve", "--store", bench.scratch, stderr=subprocess.DEVNULL, **served) as serving:
            serving.stdout.readline()
            for size, corpus in (("78", bench.scratch / "small"), ("29,000", bench.data / "multi30k")):
                overrides = SMALL_MODEL | {"corpus.path": str(corpus), "training.max_steps": 20, "decoding.beam": 1}

                def through(way: str, overrides: dict[str, object] = overrides, size: str = size) -> None:
                    store = str(bench.scratch / f"{way} {size}")
                    command = [BIN / "camt", "run", RECIPE, "--store", store, *as_options(overrides)]
                    if way == "a deployment":
                        state_of(
                            api, start(api, "pipeline", recipe=RECIPE, overrides=overrides, store=store), "COMPLETED"
                        )
                        return
                    if way == "Python":
                        code = (
                            f"from camt.flows.pipeline import pipeline; pipeline({RECIPE!r}, {overrides!r}, {store!r})"
                        )
                        command = [sys.executable, "-c", code]
                    subprocess.run(
                        command, env=None if way == "alone" else served["env"], check=True, capture_output=True
                    )

                alone = Measured(seconds(partial(through, "alone")))
                for way in ("the command with a server", "Python", "a deployment"):
                    yield result(f"{size} rows through {way}, s", Measured(seconds(partial(through, way))), alone)


def translating(bench: Bench) -> Iterator[dict[str, object]]:
    """A cold start with the decoding benchmark's model; memory with a tiny one, on Multi30K's words rotated."""
    corpus = {"corpus.path": bench.data / "multi30k"}
    tiny = {"model.layers": 1, "model.width": 32, "training.max_steps": 150, "decoding.beam": 1, "name": "tiny"}
    usual, small = (
        apart(run, corpus | SHORT_TRAINING | more, bench.store, RECIPE, "model").value.run for more in ({}, tiny)
    )
    once = partial(camt, "translate", usual, "A dog runs on the beach.", "--store", bench.store, check=True)
    yield result(
        "one sentence from a cold start, s", Measured(statistics.median(seconds(once) for _ in range(3))), bound=3
    )

    words = [line.split() for line in read_lines(bench.data / "multi30k/data/task1/raw/train.en.gz")]
    lines, sides = [" ".join(line[turn:] + line[:turn]) for turn in range(4) for line in words], []
    for count in (100_000, 10_000):
        write_lines(bench.scratch / "in", lines[:count])
        files = ["--input", bench.scratch / "in", "--output", bench.scratch / "out", "--store", bench.store]
        sides.append(Measured(apart(partial(camt, "translate", small, *files, check=True)).peak_mb))
    yield result("translating 100,000 lines against 10,000, MB", *sides, judge="ratio at most", bound=1.05)
