"""Beam 5 over test2016, with the same trained weights in camt, Marian and CTranslate2."""

import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import torch
from sacrebleu import BLEU

from benchmarks.measuring import Bench, apart, result
from camt.corpus.vocabulary import Vocabulary
from camt.models.loading import load_network
from camt.models.search import Source, search_ids
from camt.schemas.recipe import Decoding
from camt.schemas.results import ModelSettings
from camt.schemas.rows import END, PAD, Example
from camt.storage.files import read_json
from camt.storage.tables import read_table
from camt.storage.tensors import read_tensors
from tests.support.running import run

Translate = Callable[[list[list[int]]], list[list[int]]]
# Enough training for translations of a natural length.
SHORT_TRAINING = {
    "model.dropout": 0.1,
    "training.optimiser": "muon",
    "training.schedule": "linear",
    "training.batch_tokens": 2048,
    "training.max_steps": 450,
}


def decoding(bench: Bench) -> Iterator[dict[str, object]]:
    overrides = SHORT_TRAINING | {"corpus.path": bench.data / "multi30k"}
    stages = apart(run, overrides, bench.store, "multi30k-transformer", "model").value.stages
    folders = stages["model"].path, stages["tokens"].path
    ours = apart(_timed, _camt, bench, *folders)
    rivals = [("Marian", _marian, 10 if bench.gpu else 3)]
    rivals += [("CTranslate2", _ctranslate2, None)] if find_spec("ctranslate2") else []
    for name, load, bound in rivals:
        theirs = apart(_timed, load, bench, *folders)
        yield result(
            f"beam 5 against {name}, sentences/s",
            *(side._replace(value=side.value[0]) for side in (ours, theirs)),
            judge="ratio at least",
            bound=bound,
            note=f"BLEU {ours.value[1]:.1f} and {theirs.value[1]:.1f}",
        )


def _timed(load: Callable[[Bench, Path], Translate], bench: Bench, model: Path, tokens: Path) -> tuple[float, float]:
    examples = sorted(read_table(tokens / "test2016.parquet", Example), key=lambda example: len(example.source))
    translate, sources = load(bench, model), [example.source for example in examples]
    translate(sources[::50])
    started = time.perf_counter()
    found = translate(sources)
    rate = len(sources) / (time.perf_counter() - started)
    text = Vocabulary.read(model / "vocabulary.json").decode
    references = [text(example.target) for example in examples]
    return rate, BLEU(tokenize="none", force=True).corpus_score(list(map(text, found)), [references]).score


def _camt(bench: Bench, model: Path) -> Translate:
    network, _ = load_network(model)
    return lambda sources: [
        best.ids for (best,) in search_ids(network, [Source(tuple(ids), None) for ids in sources], None, Decoding())
    ]


def _as_marian(model: Path) -> torch.nn.Module:
    from benchmarks.marian import load_weights, marian_like

    marian = marian_like(read_json(model / "settings.json", ModelSettings).blueprint)
    load_weights(marian, read_tensors(model / "weights.safetensors"))
    return marian.eval()


def _marian(bench: Bench, model: Path) -> Translate:
    from benchmarks.marian import padded

    device, size = (torch.device("cuda"), 500) if bench.gpu else (torch.device("cpu"), 32)
    marian = _as_marian(model).to(device, torch.bfloat16 if bench.gpu else torch.float32)

    def translate(sources: list[list[int]]) -> list[list[int]]:
        found = []
        for start in range(0, len(sources), size):
            ids = padded(sources[start : start + size], device)
            options = {"num_beams": 5, "early_stopping": True, "max_new_tokens": 2 * ids.shape[1] + 10}
            found += marian.generate(ids, attention_mask=ids != PAD, **options).tolist()
        return found

    return translate


def _ctranslate2(bench: Bench, model: Path) -> Translate:
    import ctranslate2
    from ctranslate2.converters.transformers import MarianMTLoader

    marian, pieces = _as_marian(model), Vocabulary.read(model / "vocabulary.json").pieces
    loader = MarianMTLoader()
    loader._remove_pad_weights = lambda spec: None  # Opus-MT keeps its padding last; camt first
    spec = loader.get_model_spec(marian)
    spec.decoder.start_from_zero_embedding = False
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.unk_token = pieces[PAD]
    spec.config.bos_token = spec.config.decoder_start_token = pieces[END]
    spec.validate()
    spec.optimize(None)
    spec.save(str(bench.scratch))
    translator = ctranslate2.Translator(str(bench.scratch), "auto", intra_threads=torch.get_num_threads())
    ids_of = {piece: number for number, piece in enumerate(pieces)}

    def translate(sources: list[list[int]]) -> list[list[int]]:
        texts = [[pieces[number] for number in ids] for ids in sources]
        results = translator.translate_batch(texts, beam_size=5, max_batch_size=500 if bench.gpu else 64)
        return [[ids_of[piece] for piece in found.hypotheses[0]] for found in results]

    return translate
