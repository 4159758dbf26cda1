"""Training: the text-only model against Marian, and all of CAMT on features of Multi30K's full size."""

import os
import random
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.measuring import Bench, Measured, apart, result, status_mb
from camt.device import computes_bf16
from camt.models.features import FeatureTable
from camt.schemas.loading import load_recipe
from camt.schemas.recipe import Recipe
from camt.schemas.results import Blueprint
from camt.schemas.rows import END, PAD, Example
from camt.storage.tables import read_table
from camt.training import checkpoints, step
from camt.training.loop import Data, train
from tests.support.corpora import TEXT_ONLY
from tests.support.running import run


def training(bench: Bench) -> Iterator[dict[str, object]]:
    """Both train with Adam on 8,192 tokens a step, Marian in its faster precision. The first steps are not counted."""
    recipe, steps = load_recipe("multi30k-transformer"), (300, 900) if bench.gpu else (2, 14)
    precisions = [True] if bench.gpu else {False, computes_bf16(torch.device("cpu"))}
    ours = apart(_ours, bench, recipe, steps)
    marian = max(apart(_marian, bench, recipe, steps, bf16) for bf16 in precisions)
    yield result(
        "training 4 x 128, target tokens/s", ours, marian, judge="ratio at least", bound=10 if bench.gpu else 2
    )


def five_losses(bench: Bench) -> Iterator[dict[str, object]]:
    """CAMT's published shape, with random features of 197 x 768 for every row, and pairs cut from the source."""
    measured = apart(_five_losses, bench, (250, 750) if bench.gpu else (1, 3))
    epoch, anonymous = measured.value
    yield result("CAMT 8 x 256, s an epoch", measured._replace(value=epoch), bound=1.5 if bench.gpu else None)
    yield result("training on 9.4 GB of features, anonymous MB", Measured(anonymous), bound=4000)


def streaming(bench: Bench) -> Iterator[dict[str, object]]:
    """CAMT 4 x 128 on features a quarter larger than the machine's memory."""
    pictures = int(1.25 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (197 * 768 * 2))
    waiting = apart(_waiting, bench, (250, 750) if bench.gpu else (1, 9), pictures)
    yield result(f"waiting for {pictures * 197 * 768 * 2 / 1e9:.0f} GB of features, % of training", waiting, bound=5)


def overhead(bench: Bench) -> Iterator[dict[str, object]]:
    """On a CPU the corpus is cut to one step an epoch; on a GPU all of Multi30K is short already."""
    yield result("validation and checkpoints, % of training", apart(_overhead, bench), bound=10)


def agreement(bench: Bench) -> Iterator[dict[str, object]]:
    """The accelerated path's BLEU on test2016 against the plain path's, on a GPU."""
    if not bench.gpu:
        return
    bleu = []
    for accelerate in (True, False):
        overrides = TEXT_ONLY | {"corpus.path": bench.data / "multi30k", "training.accelerate": accelerate}
        summary = apart(run, overrides, bench.scratch / str(accelerate), "multi30k").value
        bleu.append(Measured(summary.scores.splits["test2016"].headline["bleu"].value))
    yield result("BLEU, accelerated against plain", *bleu, judge="ratio at least", bound=0.985)


def _multi30k(bench: Bench, recipe: Recipe, feature_width: int | None = None) -> tuple[Blueprint, Data]:
    tokens = run({"corpus.path": bench.data / "multi30k"}, bench.store, "multi30k-transformer", "tokens").stages[
        "tokens"
    ]
    blueprint = Blueprint(
        model=recipe.model,
        objective=recipe.objective,
        vocabulary_size=tokens.facts["vocabulary"],
        feature_width=feature_width,
    )
    return blueprint, Data(*(read_table(tokens.path / f"{split}.parquet", Example) for split in ("train", "val")), None)


def _now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class _Enough(Exception):
    pass


def _tokens_a_second(blueprint: Blueprint, recipe: Recipe, data: Data, folder: Path, steps: tuple[int, int]) -> float:
    """Through the real loop, so packing and validation count wherever they fall between the two steps."""
    tokens, times, plain_step = [], [], step.Steps.train

    def counted(self: step.Steps, number: int, rate: float, batch: Any, features: Any) -> torch.Tensor:
        if number - 1 in steps:
            times.append(_now())
        if number > steps[1]:
            raise _Enough
        if number > steps[0]:
            tokens.append(batch.tokens)
        return plain_step(self, number, rate, batch, features)

    step.Steps.train = counted
    try:
        train(blueprint, recipe.training.model_copy(update={"checkpoint_seconds": 3600}), data, folder)
    except _Enough:
        return int(sum(tokens)) / (times[1] - times[0])
    raise RuntimeError("training ended before the steps were timed")


def _ours(bench: Bench, recipe: Recipe, steps: tuple[int, int]) -> float:
    blueprint, data = _multi30k(bench, recipe)
    return _tokens_a_second(blueprint, recipe, data, bench.scratch, steps)


def _marian(bench: Bench, recipe: Recipe, steps: tuple[int, int], bf16: bool) -> float:
    from benchmarks.marian import marian_like, padded

    blueprint, data = _multi30k(bench, recipe)
    device = torch.device("cuda" if bench.gpu else "cpu")
    groups: list[list[Example]] = [[]]
    for example in sorted(data.training, key=lambda example: (len(example.target), len(example.source))):
        if (len(groups[-1]) + 1) * len(example.target) > recipe.training.batch_tokens:
            groups.append([])
        groups[-1].append(example)
    random.Random(0).shuffle(groups)
    texts = ([(e.source, [END, *e.target[:-1]], e.target) for e in group] for group in groups)
    batches = [[padded(column, device) for column in zip(*rows, strict=True)] for rows in texts]
    model = marian_like(blueprint).to(device).train()
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, (0.9, 0.98), fused=True)
    tokens = 0
    for number in range(steps[1]):
        if number == steps[0]:
            tokens, started = 0, _now()
        source, previous, labels = batches[number % len(batches)]
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = model(source, source != PAD, previous, use_cache=False).logits
            loss = torch.nn.functional.cross_entropy(
                logits.flatten(0, 1), labels.flatten(), ignore_index=PAD, label_smoothing=0.1
            )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        tokens += sum(len(example.target) for example in groups[number % len(batches)])
    return tokens / (_now() - started)


def _five_losses(
    bench: Bench, steps: tuple[int, int], pictures: int = 31_014, overrides: dict[str, int] | None = None
) -> tuple[float, int]:
    recipe, rng = load_recipe("multi30k-camt", overrides), random.Random(0)
    blueprint, data = _multi30k(bench, recipe, 768)
    rows = [
        Example(e.source, e.target, str(rng.randrange(pictures)), [*e.source[:-1][:8], END], [*e.source[:-1][:2], END])
        for e in [*data.training, *data.validation]
    ]
    block = np.random.default_rng(0).standard_normal((64, 197, 768), np.float32).astype(np.float16)
    with (bench.scratch / "features.npy").open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": (pictures, 197, 768)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, pictures, 64):
            file.write(block[: pictures - start])
        os.fsync(file.fileno())
    features = np.load(bench.scratch / "features.npy", mmap_mode="r+")
    table, peak = FeatureTable([str(n) for n in range(pictures)], features), [0]

    def watch() -> None:
        while True:
            peak[0] = max(peak[0], status_mb("RssAnon"))
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    data = Data(rows[: len(data.training)], rows[len(data.training) :], table)
    rate = _tokens_a_second(blueprint, recipe, data, bench.scratch, steps)
    return sum(len(example.target) for example in data.training) / rate, peak[0]


def _waiting(bench: Bench, steps: tuple[int, int], pictures: int) -> float:
    spans, stream = [], FeatureTable.stream

    def timed(self: FeatureTable, rows: torch.Tensor) -> Iterator[torch.Tensor]:
        asked = _now()
        for features in stream(self, rows):
            spans.append((asked, _now()))
            yield features
            asked = _now()

    FeatureTable.stream = timed
    _five_losses(bench, steps, pictures, {"model.layers": 4, "model.width": 128})
    return 100 * sum(given - asked for asked, given in spans[steps[0] :]) / (spans[-1][1] - spans[steps[0]][0])


def _overhead(bench: Bench) -> float:
    recipe = load_recipe("multi30k-transformer", {"training.max_epochs": 90, "training.patience": None})
    blueprint, data = _multi30k(bench, recipe)
    if not bench.gpu:
        data = Data(data.training[:50], data.validation[:50], None)
    spent, first_step = [], []

    def timed(method: Any) -> Any:
        def wrapper(*arguments: object) -> object:
            started = _now()
            value = method(*arguments)
            spent.append(_now() - started)
            return value

        return wrapper

    step.Steps.validate, checkpoints.Checkpoint.save = timed(step.Steps.validate), timed(checkpoints.Checkpoint.save)
    settings = recipe.training.model_copy(update={"checkpoint_seconds": 5})  # so that a short run has some
    train(blueprint, settings, data, bench.scratch, lambda *_: first_step or first_step.append(_now()))
    return 100 * sum(spent) / (_now() - first_step[0])
