import multiprocessing

import numpy as np
import pytest
import torch

from camt.errors import UserError
from camt.models.features import FeatureTable
from camt.models.network import Network
from camt.models.search import Source
from camt.schemas.recipe import Decoding, Objective, Training
from camt.schemas.rows import END, Example
from camt.training.loop import Data, train
from camt.training.optimiser import orthogonalise, rate_at
from tests.support.networks import FEATURE_WIDTH, blueprint, random_examples, random_features, translate_ids

TEXT_ONLY = Objective(mmt=0, ctr=0, vqa=0, aug=0)


class Crash(Exception):
    pass


def train_small(folder, progress=lambda *_: None, dropout=0.2, fusion="attention", **settings):
    folder.mkdir(exist_ok=True)
    defaults = {"batch_tokens": 192, "max_epochs": 5, "average_last": 3, "warmup_steps": 4, "patch_share": 0.5}
    examples = random_examples(130)
    data = Data(examples[:120], examples[120:], random_features())
    plan = blueprint(dropout=dropout, picture_dropout=dropout, fusion=fusion)
    return train(plan, Training(**defaults | settings), data, folder, progress)


def test_it_learns_to_reverse_unseen_sequences(tmp_path):
    rng = np.random.default_rng(0)
    texts = list(dict.fromkeys(tuple(rng.integers(2, 12, rng.integers(3, 7)).tolist()) for _ in range(2500)))
    examples = [Example([*text, END], [*text[::-1], END], None, [], []) for text in texts]
    plan = blueprint(TEXT_ONLY, feature_width=None, width=32, feed_forward=64)
    settings = Training(batch_tokens=512, max_epochs=12, learning_rate=0.01, warmup_steps=20, average_last=1)
    network = Network(plan).eval()
    network.load_state_dict(train(plan, settings, Data(examples[100:], examples[50:100], None), tmp_path)[0])
    found = translate_ids(network, [Source((*text, END), None) for text in texts[:50]], None, Decoding())
    assert sum(ids == list(text[::-1]) for ids, text in zip(found, texts, strict=False)) >= 45


@pytest.mark.parametrize("telling", [True, False])
def test_evidence_for_words_is_trusted_as_far_as_unseen_pictures_give_the_word(tmp_path, telling):
    rng = np.random.default_rng(0)
    senses, features = rng.integers(2, size=700), rng.normal(size=(700, 1, FEATURE_WIDTH))
    start = 0 if telling else 150  # else only the training rows' pictures tell
    features[start:] += 2 * senses[start:, None, None]
    table = FeatureTable([str(n) for n in range(700)], features.astype(np.float16))
    examples = [Example([5, END], [10 + 10 * int(sense), END], str(n), [], []) for n, sense in enumerate(senses)]
    plan = blueprint(Objective(ctr=0, vqa=0, aug=0), fusion="words")
    settings, network = Training(batch_tokens=128, max_epochs=6, average_last=1), Network(plan).eval()
    network.load_state_dict(train(plan, settings, Data(examples[150:], examples[100:150], table), tmp_path)[0])
    found = translate_ids(network, [Source((5, END), str(n)) for n in range(100)], table, Decoding(beam=1))
    right = sum(ids == row.target[:1] for ids, row in zip(found, examples, strict=False))
    assert (right >= 85, bool(network.word_bias.trust >= 1)) == (telling, telling)


@pytest.mark.parametrize("settings", [{"optimiser": "muon", "fusion": "words"}, {"optimiser": "adam"}])
def test_stopping_at_every_step_changes_no_bit(tmp_path, settings):
    expected, curves = train_small(tmp_path / "unbroken", **settings)
    started = []

    def one_step_only(activity, done, total):
        if done not in started:
            started.append(done)
            raise Crash

    while True:
        try:
            weights, resumed_curves = train_small(tmp_path / "broken", one_step_only, **settings)
            break
        except Crash:
            torch.manual_seed(len(started))
    assert started == list(range(curves.epochs[-1].step))
    assert resumed_curves == curves
    assert all(torch.equal(weights[name], expected[name]) for name in expected)


def test_the_model_is_the_mean_of_the_last_epochs(tmp_path):
    steady = {"schedule": "inverse_sqrt", "max_epochs": 100, "patience": None}
    weights, curves = train_small(tmp_path / "averaged", max_steps=100, **steady)
    assert len(curves.epochs) > 6
    window = [
        train_small(tmp_path / str(e.step), max_steps=e.step, average_last=1, **steady)[0] for e in curves.epochs[-3:]
    ]
    torch.testing.assert_close(weights, {name: sum(epoch[name] for epoch in window) / 3 for name in weights})


def test_a_short_run_is_not_averaged_with_its_first_epochs(tmp_path):
    _, curves = train_small(tmp_path, max_epochs=2, average_last=10)
    assert curves.validation == curves.epochs[-1].validation


def test_two_processes_train_as_one_does_on_the_same_batches_across_a_resume(tmp_path):
    settings = {"dropout": 0, "patch_share": 1, "max_steps": 16, "batch_tokens": 320}

    def stop(activity, done, total):
        if done == 7:
            raise Crash

    expected, expected_curves = train_small(tmp_path / "one", **settings)
    with pytest.raises(Crash):
        train_small(tmp_path / "two", stop, processes=2, **settings)
    seen = []
    weights, curves = train_small(tmp_path / "two", lambda _, done, total: seen.append(done), processes=2, **settings)
    assert (seen[0], multiprocessing.active_children()) == (7, [])
    for ours, theirs in zip(curves.epochs, expected_curves.epochs, strict=True):
        assert ours.losses == pytest.approx(theirs.losses, rel=1e-3)
    assert curves.validation == pytest.approx(expected_curves.validation, rel=1e-3)
    # A key's bias has no true gradient, so Adam turns its rounding noise into whole steps.
    compared = [name for name in expected if not name.endswith("key.bias")]
    torch.testing.assert_close([weights[n] for n in compared], [expected[n] for n in compared], atol=1e-3, rtol=0)


def test_epochs_of_one_step_are_not_all_validated(tmp_path):
    _, curves = train_small(tmp_path, batch_tokens=10**5, max_epochs=24)
    assert [epoch.step for epoch in curves.epochs if epoch.validation] == [10, 20]


def test_training_stops_when_patience_runs_out(tmp_path):
    _, curves = train_small(tmp_path, max_epochs=200, patience=2, learning_rate=0.02, batch_tokens=128)
    losses = [epoch.validation for epoch in curves.epochs]
    assert len(losses) < 200
    assert losses.index(min(losses)) == len(losses) - 3


def test_max_steps_stops_in_the_middle_of_an_epoch(tmp_path):
    assert train_small(tmp_path, max_steps=2)[1].epochs[-1].step == 2


def test_a_loss_that_is_not_finite_stops_training(tmp_path):
    with pytest.raises(UserError, match="not finite at step"):
        train_small(tmp_path, learning_rate=1e30)


def test_the_schedules_follow_their_formulas():
    linear = Training(learning_rate=1, warmup_steps=10)
    assert [rate_at(step, 109, linear) for step in (5, 10, 60, 109)] == pytest.approx([0.5, 1, 0.5, 0.01])
    root = Training(learning_rate=1, warmup_steps=100, schedule="inverse_sqrt")
    assert [rate_at(step, 10, root) for step in (50, 100, 400)] == pytest.approx([0.5, 1, 0.5])


@pytest.mark.parametrize("shape", [(3, 16, 48), (3, 48, 16)])
def test_muon_brings_singular_values_near_one(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(100 * torch.randn(shape)))
    assert 0.6 < values.min() <= values.max() < 1.25
