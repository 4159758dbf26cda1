"""The stages before training: Moses and BPE, features, questions."""

import gzip
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Bench, apart, result, seconds
from camt.schemas.rows import Pair
from camt.storage.lines import read_lines
from camt.storage.tables import read_table
from tests.support.corpora import real_split
from tests.support.endpoint import endpoint_server
from tests.support.running import BIN, camt, run

STEMS = ("train", "val", "test_2016_flickr", "test_2017_flickr", "test_2017_mscoco")


def subwords(bench: Bench) -> Iterator[dict[str, object]]:
    """Whole commands, start-up included, on all splits of English-German."""
    ours, theirs = apart(_subwords, bench), apart(_subword_commands, bench)
    (made,) = (bench.scratch / "store/artifacts/tokens").iterdir()
    same = read_lines(made / "test2016.bpe.de") == read_lines(bench.scratch / "test2016.bpe.de")
    yield result("Moses and BPE, s", ours, theirs, judge="ratio at most", bound=0.5, note=f"same test2016.de: {same}")


def _subwords(bench: Bench) -> float:
    options = [
        "--until",
        "tokens",
        "--set",
        f"corpus.path={bench.data / 'multi30k'}",
        "--store",
        bench.scratch / "store",
    ]
    return seconds(lambda: camt("run", "multi30k-transformer", *options, check=True))


def _subword_commands(bench: Bench) -> float:
    """The languages go side by side, and the splits through one process each, so the tools start few times."""
    for language in ("en", "de"):
        texts = [
            gzip.decompress((bench.data / f"multi30k/data/task1/raw/{s}.{language}.gz").read_bytes()) for s in STEMS
        ]
        (bench.scratch / f"all.{language}").write_text(b"".join(texts).decode().lower())
    script = """
        for l in en de; do sacremoses -q -l $l normalize tokenize < all.$l > tok.$l & done; wait
        head -q -n 29000 tok.en tok.de | subword-nmt learn-bpe -s 10000 > codes
        for l in en de; do subword-nmt apply-bpe -c codes < tok.$l > bpe.$l & done; wait
        sed -n 30015,31014p bpe.de > test2016.bpe.de
    """
    options = {"cwd": bench.scratch, "env": os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}}
    return seconds(lambda: subprocess.run(["bash", "-ec", script], check=True, capture_output=True, **options))


def random_vit(folder: Path, **sizes: int) -> str:
    """ViT-B/16 unless told otherwise. Random weights take as long as trained ones, and need no download."""
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    config = ViTConfig(**sizes)
    ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    ViTImageProcessor(size={"height": config.image_size, "width": config.image_size}).save_pretrained(folder)
    return str(folder)


def features(bench: Bench) -> Iterator[dict[str, object]]:
    """Loading the encoder is left out on both sides."""
    count, encoder = 7168 if bench.gpu else 96, apart(random_vit, bench.scratch / "vit").value
    ours, bare = apart(_features, bench, encoder, count), apart(_bare_encoder, bench, encoder, count)
    target = {"judge": "at least", "bound": 3000} if bench.gpu else {"judge": "ratio at least", "bound": 0.9}
    yield result("features, ViT-B/16, pictures/s", ours, bare, **target)


def _features(bench: Bench, encoder: str, count: int) -> float:
    from camt.progress import silent
    from camt.schemas.recipe import Features
    from camt.schemas.rows import Picture
    from camt.storage.files import file_digest
    from camt.storage.store import Store
    from camt.vision import encoders
    from camt.vision.folder import PictureFolder
    from camt.vision.pictures import Album
    from camt.vision.shards import ensure_features

    folder, settings = bench.data / "photos/multi30k", Features(encoder="vit", model=encoder)
    album = Album(
        PictureFolder(folder), [Picture(file_digest(p), p.name) for p in sorted(folder.iterdir())[: count + 8]]
    )
    loaded, store, hashes = encoders.PictureEncoder(settings), Store(bench.scratch / "store"), list(album.names)
    encoders.PictureEncoder = lambda _: loaded
    ensure_features(store, settings, hashes[:8], album, silent)
    return len(hashes[8:]) / seconds(lambda: ensure_features(store, settings, hashes[8:], album, silent))


def _bare_encoder(bench: Bench, encoder: str, count: int) -> float:
    import torch
    from transformers import ViTModel

    from camt.device import best_device, computes_bf16

    device, dtype, size = best_device(), torch.float16 if bench.gpu else torch.float32, 128 if bench.gpu else 8
    model = ViTModel.from_pretrained(encoder, add_pooling_layer=False).eval().to(device, dtype)
    pixels = torch.randn(size, 3, 224, 224, device=device, dtype=dtype)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=not bench.gpu and computes_bf16(device)):
        model(pixels)
        return count / seconds(lambda: [float(model(pixels).last_hidden_state[0, 0, 0]) for _ in range(count // size)])


def questions(bench: Bench) -> Iterator[dict[str, object]]:
    """400 captions and photos and a loopback endpoint, against the two encoders alone. Both sides load them."""
    if bench.gpu:  # it needs pretrained weights, and has no target there
        return
    for stem, rows in (("train", 400), ("val", 1)):
        real_split(bench.data, bench.scratch, stem, rows, 0)
    with endpoint_server() as server:
        overrides = {"corpus.path": bench.scratch, "corpus.images": bench.scratch / "photos"}
        overrides |= {"questions.base_url": server.url, "questions.model": "loopback", "audit.pictures": False}
        ours = apart(run, overrides, bench.scratch / "store", "multi30k-cpu", "questions")
    stage = ours.value.stages["questions"]
    tries = [pair for name in ("pairs", "rejected") for pair in read_table(stage.path / f"{name}.parquet", Pair)]
    bare = apart(seconds, partial(_two_encoders, tries, bench.scratch / "photos"))
    note = f"{stage.facts['requests']} requests"
    yield result("questions, s", ours._replace(value=stage.seconds), bare, judge="ratio at most", bound=1.1, note=note)


def _two_encoders(tries: list[Pair], photos: Path) -> None:
    import open_clip
    import torch
    from PIL import Image
    from sentence_transformers import SentenceTransformer

    texts, paths = sorted({f"{pair.question} {pair.answer}" for pair in tries}), sorted(photos.iterdir())
    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode([*texts, *{pair.source for pair in tries}])
    clip, _, prepare = open_clip.create_model_and_transforms("ViT-B-32-quickgelu", "openai", require_pretrained=True)
    with torch.inference_mode():
        for ids in open_clip.get_tokenizer("ViT-B-32-quickgelu")(texts).split(32):
            clip.eval().encode_text(ids)
        for start in range(0, len(paths), 16):
            clip.encode_image(torch.stack([prepare(Image.open(path)) for path in paths[start : start + 16]]))
