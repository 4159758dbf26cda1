import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camt.corpus.moses import Moses
from camt.evaluation.conditions import picture_conditions
from camt.evaluation.metrics import Lines, compare, meteor, score_all, sense_accuracy
from camt.schemas.recipe import Evaluation
from camt.storage.files import write_lines
from camt.storage.lines import read_lines
from tests.support.running import BIN


@pytest.mark.parametrize(
    ("language", "metric", "kind", "options"),
    [
        ("fr", "bleu", "tokenised", "-tok none --force"),
        ("fr", "bleu_detok", "plain", "-lc"),
        ("fr", "chrf", "plain", "-m chrf --chrf-lowercase"),
        ("zh", "bleu", "plain", "-tok zh -lc"),
    ],
)
def test_scores_equal_sacrebleus_own_command(data, tmp_path, language, metric, kind, options):
    moses = Moses(language, lowercase=True)
    plain = read_lines(data / {"fr": "multi30k/data/task1/raw/val.fr.gz", "zh": "3am/val.zh"}[language])[:200]
    references = Lines([moses.tokenise(line) for line in plain], plain)
    damaged = [" ".join(word for n, word in enumerate(line.split()) if n % 7 != 4) for line in references.tokenised]
    hypotheses = Lines(damaged, [moses.detokenise(line) for line in damaged])
    write_lines(tmp_path / "reference", getattr(references, kind))
    write_lines(tmp_path / "hypothesis", getattr(hypotheses, kind))
    command = [BIN / "sacrebleu", "reference", "-i", "hypothesis", "-w", "6", "--confidence", *options.split()]
    theirs = json.loads(subprocess.check_output(command, cwd=tmp_path))
    ours = score_all(hypotheses, references, Evaluation(metrics=[metric]), language, True)[metric]
    assert 30 < ours.value < 95
    assert (ours.value, ours.interval) == pytest.approx((theirs["score"], theirs["confidence_var"]), abs=1e-4)
    assert ours.signature == theirs["signature"]


def test_meteor_is_the_mean_of_the_sentence_formula():
    precision, recall = 3 / 3, 3 / 4
    first = precision * recall / (0.9 * precision + 0.1 * recall) * (1 - 0.5 * (2 / 3) ** 3)  # 2 chunks, 3 matches
    assert meteor(["ein hund läuft", "x"], ["ein roter hund läuft", "y"]).value == pytest.approx(100 * first / 2)


def test_a_sense_is_right_only_without_its_rival():
    references = ["ein bogen", "ein bogen", "eine schleife", "eine schleife", "ein haus"]
    hypotheses = ["ein bogen", "bogen schleife", "ein bogen", "nichts", "ein bogen"]
    assert sense_accuracy(hypotheses, references, [["Schleife", "Bogen"]]).value == 25


@given(st.lists(st.sampled_from([None, "a", "b", "c", "d"])))
def test_shuffling_gives_each_row_with_a_picture_another_one(pictures):
    pictures = [*pictures, "a", "b"]
    shuffled = picture_conditions(pictures)["shuffled"]
    assert set(shuffled) == set(pictures)
    assert all(other != own if own else other is None for own, other in zip(pictures, shuffled, strict=True))


def damaged(lines, every):
    return [
        " ".join(word for n, word in enumerate(line.split()) if (n + row) % every) for row, line in enumerate(lines)
    ]


def test_meteor_equals_nltks(data):
    from nltk.translate.meteor_score import meteor_score

    class Empty:
        def synsets(self, word):
            return []

    references = [
        Moses("de", True).tokenise(line) for line in read_lines(data / "multi30k/data/task1/raw/val.de.gz")[:50]
    ]
    pairs = zip(references, damaged(references, 4), strict=True)
    expected = [meteor_score([reference.split()], own.split(), wordnet=Empty()) for reference, own in pairs]
    assert meteor(damaged(references, 4), references).value == pytest.approx(2 * sum(expected))


def test_significance_equals_sacrebleus_own_command_and_equal_systems_do_not_differ(data, tmp_path):
    references = read_lines(data / "multi30k/data/task1/raw/val.de.gz")[:200]
    files = {"reference": references, "rival": damaged(references, 20), "system": damaged(references, 21)}
    for name, lines in files.items():
        write_lines(tmp_path / name, lines)
    command = [BIN / "sacrebleu", "reference", "-i", "rival", "system", "-tok", "none", "--paired-bs", "-f", "json"]
    theirs = json.loads(subprocess.check_output(command, cwd=tmp_path))[1]["BLEU"]["p_value"]
    reference, rival, system = (Lines(lines, lines) for lines in files.values())
    assert 0.01 < compare(system, rival, reference, "de", True).p == pytest.approx(theirs)
    assert compare(system, system, reference, "de", True).p == 1
