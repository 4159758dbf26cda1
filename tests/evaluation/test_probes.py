import json

import pytest

from camt.evaluation.probes import probe_accuracy
from tests.support.corpora import lines_of
from tests.support.running import as_options, camt


@pytest.mark.parametrize(
    ("probe", "split", "stem", "slots"),
    [
        ("colour", "test2016", "test_2016_flickr", 459),
        ("colour", "test2017", "test_2017_flickr", 381),
        ("colour", "mscoco", "test_2017_mscoco", 64),
        ("character", "test2016", "test_2016_flickr", 701),
        ("character", "test2017", "test_2017_flickr", 403),
        ("character", "mscoco", "test_2017_mscoco", 256),
    ],
)
def test_the_references_fill_nearly_all_of_the_published_slots(data, tmp_path_factory, probe, split, stem, slots):
    settings = {"corpus.path": data / "multi30k", "subwords.mask": probe, "evaluation.probe_keys": data / "probing"}
    options = [
        *as_options(settings),
        "--set",
        "evaluation.metrics=[bleu]",
        "--store",
        tmp_path_factory.getbasetemp() / "probes",
    ]
    file = data / f"multi30k/data/task1/raw/{stem}.de.gz"
    scores = json.loads(camt("score", "multi30k-transformer", file, "--split", split, "--json", *options).stdout)[
        "scores"
    ]
    assert scores["all"]["bleu"]["value"] == pytest.approx(100)
    for name in ("probe_restrict", "probe_relaxed"):
        assert scores["all"][name]["signature"] == f"slots:{slots}"
        assert scores["all"][name]["value"] > 95


def test_a_word_fills_one_slot_hyphens_split_and_a_dash_is_a_hit():
    keys = [[["rot", "rote"], ["rot", "rote"]], [["schwarz"], ["weiße"]], [["-"]], []]
    assert probe_accuracy(["eine rote hose", "schwarz-weiße katze", "nichts", "rot"], keys).value == 80


def test_masks_hide_every_piece_in_sources_and_nothing_in_targets(copy):
    plain, masked = (copy({"subwords.mask": mask}, until="tokens").stages["tokens"].path for mask in (None, "colour"))
    assert lines_of(plain / "train.bpe.de") == lines_of(masked / "train.bpe.de")
    for name in ("train.bpe.en", "test2016.bpe.en"):
        before, after = ((folder / name).read_text().split() for folder in (plain, masked))
        hidden = " ".join(old for old, new in zip(before, after, strict=True) if new == "<mask>")
        assert {"white"} <= set(hidden.replace("@@ ", "").split()) <= {*" ".join(COLOURS).split()}


COLOURS = ["orange green red white black pink blue purple tan grey gray yellow gold golden dark brown silver"]
