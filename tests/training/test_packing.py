import torch
from hypothesis import given
from hypothesis import strategies as st

from camt.schemas.rows import END, Example
from tests.support.networks import batches_of, one_batch, random_examples, random_features, sentences_in


def unpack(batch):
    sources = sentences_in(batch.source.ids, batch.source.segments)
    targets = sentences_in(batch.target_labels, batch.target.segments)
    questions = sentences_in(batch.question.ids, batch.question.segments)
    answers = sentences_in(batch.answer_labels, batch.answer.segments)
    pictures = {slot: f"p{row}" for slot, row in enumerate(batch.picture_keys.tolist()) if row >= 0}
    return [Example(sources[n], targets[n], pictures.get(n), questions.get(n, []), answers.get(n, [])) for n in sources]


@given(
    count=st.integers(1, 120),
    longest=st.sampled_from([1, 14, 130]),
    pictured=st.sampled_from([0, 0.05, 0.5, 1]),
    batch_tokens=st.sampled_from([1, 200, 1000]),
)
def test_every_epoch_holds_each_example_once_in_batches_of_one_shape(count, longest, pictured, batch_tokens):
    examples = random_examples(count, count, longest, pictured)
    shapes = set()
    for seed in range(2):
        batches = batches_of(examples, batch_tokens, seed=seed)
        assert sorted((e for batch in batches for e in unpack(batch)), key=repr) == sorted(examples, key=repr)
        shapes |= {(b.source.ids.shape, b.target.ids.shape, b.answer.ids.shape, b.picture_keys.shape) for b in batches}
        assert all(batch.target_labels.any() for batch in batches)
    assert len(shapes) == 1


@given(st.integers(1, 150), st.sampled_from([0, 0.5, 1]), st.sampled_from([1, 300, 2000]), st.integers(2, 5))
def test_the_shares_of_a_team_make_up_the_steps_of_one_process(count, pictured, batch_tokens, size):
    examples = random_examples(count, count, pictured=pictured)
    shares = [batches_of(examples, batch_tokens, team=(rank, size)) for rank in range(size)]
    for whole, *parts in zip(batches_of(examples, batch_tokens), *shares, strict=True):
        assert sorted((e for part in parts for e in unpack(part)), key=repr) == sorted(unpack(whole), key=repr)
        assert {int(part.tokens) for part in parts} == {int((whole.target_labels > 0).sum())}


def test_batches_are_mostly_full():
    batches = batches_of(random_examples(5000, longest=28), 4096)
    assert torch.stack([batch.target_labels > 0 for batch in batches]).float().mean() > 0.85


def test_deletion_takes_its_share_spares_the_end_mark_and_closes_the_gaps():
    batch, _ = one_batch(random_examples(600, pictured=1), random_features(), deletion=0.25)
    kept = sentences_in(batch.deleted.ids, batch.deleted.segments)
    positions = sentences_in(batch.deleted.positions, batch.deleted.segments)
    assert len(kept) == 600
    assert all(ids[-1] == END and positions[n] == list(range(len(ids))) for n, ids in kept.items())
    assert 0.72 < (batch.deleted.ids > END).sum() / (batch.source.ids > END).sum() < 0.78
