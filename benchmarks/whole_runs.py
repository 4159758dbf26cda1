"""The command as a whole: how soon it trains, how soon it sees that there is nothing to do, and how it scales."""

import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from PIL import Image

from benchmarks.dataset import STEMS, random_vit
from benchmarks.measuring import Bench, Measured, apart, result, seconds
from camt.schemas.loading import load_recipe
from camt.stages.pipeline import PIPELINE
from camt.storage.files import write_lines
from camt.storage.lines import read_lines
from tests.support.corpora import write_split
from tests.support.running import as_options, camt

UNTIL_FIRST_STEP = """
import os
from camt.cli.app import main
from camt.training.step import Steps
plain = Steps.train
def first(*arguments):
    plain(*arguments).tolist()
    os._exit(0)
Steps.train = first
main()
"""


def first_step(bench: Bench) -> Iterator[dict[str, object]]:
    """From an empty store to the end of the first step: reading, Moses, BPE and any compiling included."""
    bounds = {"nothing compiled": 45, "compiled before": 15} if bench.gpu else {"an empty store": 20}
    caches = {name: str(bench.scratch / name) for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")}
    for state, bound in bounds.items():
        options = ["--store", bench.scratch / state, "--set", f"corpus.path={bench.data / 'multi30k'}"]
        command = [sys.executable, "-c", UNTIL_FIRST_STEP, "run", "multi30k-transformer", *options]
        start = partial(subprocess.run, command, env=os.environ | caches, check=True, capture_output=True)
        yield result(f"to the first step from {state}, s", apart(seconds, start), bound=bound)


def nothing_to_do(bench: Bench) -> Iterator[dict[str, object]]:
    arguments = _pictured_corpus(bench, 1)
    camt(*arguments, check=True)
    times = [seconds(lambda: camt(*arguments, check=True)) for _ in range(3)]
    yield result("nothing to do, 29,000 pictures, s", Measured(statistics.median(times)), bound=2)


def tenfold(bench: Bench) -> Iterator[dict[str, object]]:
    """Each stage at 290,000 rows against 29,000, built one after another. Training is cut to ten steps."""
    runs, stages = [], [stage for stage in PIPELINE if stage.wanted(load_recipe("multi30k-camt"))]
    for times in (10, 1):
        arguments = _pictured_corpus(bench, times)
        runs.append({stage.name: apart(_stage_seconds, arguments, stage.name) for stage in stages})
    for name, large in runs[0].items():
        yield result(f"{name} at ten times the rows, s", large, runs[1][name], judge="ratio at most", bound=12)


def _stage_seconds(arguments: list[object], stage: str) -> float:
    output = camt(*arguments, "--until", stage, "--json", check=True).stdout
    return json.loads(output)["stages"][stage]["seconds"]


def _pictured_corpus(bench: Bench, times: int) -> list[object]:
    """Multi30K's training text, repeated with its words rotated, and a tiny picture of its own for every row.

    The encoder and the model are tiny too, and the filters off, so what is timed is the handling of rows and files.
    """
    folder, rng = bench.scratch / str(times), random.Random(0)
    (folder / "photos").mkdir(parents=True)
    for stem in STEMS[:3]:
        columns = {}
        for language in ("en", "de"):
            lines = [line.split() for line in read_lines(bench.data / f"multi30k/data/task1/raw/{stem}.{language}.gz")]
            turns = range(times if stem == "train" else 1)
            columns[language] = [" ".join(words[turn:] + words[:turn]) for turn in turns for words in lines]
        names = [f"{stem}-{number}.jpg" for number in range(len(columns["en"]))]
        write_split(folder, stem, pictures=names, **columns)
        for name in names:
            Image.frombytes("RGB", (8, 8), rng.randbytes(192)).save(folder / "photos" / name)
    for name in ("train.query", "train.ans", "train.type"):
        write_lines(folder / name, read_lines(bench.data / "multi30k-vqa" / name) * times)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_hidden_layers": 1}
    overrides = {
        "corpus.path": folder,
        "corpus.images": folder / "photos",
        "questions.path": folder,
        "audit.pictures": False,
        "features.encoder": "vit",
        "features.model": random_vit(folder / "vit", image_size=16, **sizes),
        "model.layers": 1,
        "model.width": 16,
        "training.batch_tokens": 512,
        "training.max_steps": 10,
        "decoding.beam": 1,
    }
    return ["run", "multi30k-camt", "--store", folder / "store", *as_options(overrides)]
