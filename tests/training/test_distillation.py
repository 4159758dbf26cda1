import pytest
import torch

from camt.models.network import Network
from camt.models.search import Source
from camt.schemas.recipe import Decoding, Training
from camt.schemas.rows import END, Example
from camt.storage.tables import read_table
from camt.training.distillation import train_distilled
from camt.training.loop import Data, train
from tests.support.networks import VOCABULARY, blueprint, random_examples, random_features, translate_ids

EXAMPLES = [row._replace(target=[7, 9, END]) for row in random_examples(130)]
EXAMPLES[0], PLAN = EXAMPLES[0]._replace(target=[7] * 6 + [END]), blueprint(dropout=0.1)
DATA = Data(EXAMPLES[:120], EXAMPLES[120:], random_features(), halves=[[], [], *[[(2, 3)]] * (VOCABULARY - 2)])
SETTINGS = Training(batch_tokens=192, max_epochs=4, learning_rate=0.01, subword_dropout=0.1)


def test_the_second_model_also_learns_the_first_ones_translations(tmp_path):
    _, curves = train_distilled(PLAN, SETTINGS, DATA, tmp_path)
    (tmp_path / "alone").mkdir()
    weights, alone = train(PLAN, SETTINGS, DATA, tmp_path / "alone")
    (teacher := Network(PLAN).eval()).load_state_dict(weights)
    taught = read_table(tmp_path / "taught.parquet", Example)
    sources = [Source(tuple(row.source), row.picture_hash) for row in taught]
    assert len(taught) > 60
    assert taught[0].target != EXAMPLES[0].target
    assert [row.target for row in taught] == [
        [*ids, END] for ids in translate_ids(teacher, sources, DATA.features, Decoding(beam=2))
    ]
    assert curves.epochs[-1].step > alone.epochs[-1].step


def test_it_resumes_in_each_phase_and_changes_no_bit(tmp_path):
    (tmp_path / "broken").mkdir()
    stops, seen = [("training (the teacher)", 5), ("translating (the teacher)", 0), ("training", 7)], []

    def stopping(activity, done, total):
        seen.append((activity, done))
        if stops and seen[-1] == stops[0]:
            raise InterruptedError(stops.pop(0))

    for _ in range(3):
        with pytest.raises(InterruptedError):
            train_distilled(PLAN, SETTINGS, DATA, tmp_path / "broken", stopping)
    seen.clear()
    resumed, _ = train_distilled(PLAN, SETTINGS, DATA, tmp_path / "broken", stopping)
    assert seen[0] == ("training", 7)
    expected, _ = train_distilled(PLAN, SETTINGS, DATA, tmp_path)
    assert all(torch.equal(resumed[name], expected[name]) for name in expected)
