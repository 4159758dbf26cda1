"""A model and a schedule to suit the corpus and the machine. They are written into the recipe, and stay as they are."""

from collections.abc import Sequence
from typing import Any

from camt.schemas.rows import Row

CHARACTERS_A_TOKEN = 4.5
TOKENS_TO_TRAIN_ON = {False: 15_000_000, True: 200_000_000}  # on a CPU, and on a GPU


def sized_for(rows: Sequence[Row], gpu: bool) -> dict[str, Any]:
    # Counted in bytes, a Chinese character is about two thirds of a token.
    tokens = sum(1 + len(row.target.encode()) / CHARACTERS_A_TOKEN for row in rows)
    held_out = round(min(0.1, max(0.005, 1000 / len(rows))), 3)
    width = 128 if not gpu or tokens < 100_000 else 256 if tokens < 2_000_000 else 512
    epochs = round(min(60 if gpu else 40, max(3, TOKENS_TO_TRAIN_ON[gpu] / tokens)))
    return {
        "corpus.val_share": held_out,
        "corpus.test_share": held_out,
        "subwords.merges": int(round(min(16_000 if gpu else 8000, max(200, tokens / 25)), -2)),
        "features.encoder": "clip",
        "features.grid": None if gpu else 2,
        "model.layers": 2 if tokens < 100_000 else 6 if width == 512 else 4,
        "model.width": width,
        "model.feed_forward": width * (4 if gpu else 2),
        "model.distance_penalty": True,
        "model.dropout": 0.1 if epochs < 10 else 0.3 if gpu else 0.2,
        "objective.rdrop": 10 if gpu and epochs >= 10 else 0,  # it doubles the cost of a step
        # At least fifty steps an epoch.
        "training.batch_tokens": min(8192 if gpu else 4096, max(256, 256 * round(tokens / 50 / 256))),
        "training.max_epochs": epochs,
        "training.learning_rate": {128: 0.007, 256: 0.004, 512: 0.002}[width],
        "training.weight_decay": 0.2 if width == 128 else 0.1,
        "training.subword_dropout": 0.1 if tokens < 200_000 else 0,  # so little text is learnt by heart
        "training.patience": None,
        "training.average_last": max(1, epochs // 8),
    }
