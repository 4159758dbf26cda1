import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from camt.corpus.vocabulary import Vocabulary
from camt.schemas.rows import Example
from camt.training.layout import Column
from camt.training.packing import Packer
from camt.training.subword_dropout import SubwordDropout
from camt.training.team import Team
from tests.support.networks import sentences_in

PIECES = ["a", "b", "a@@", "b@@", "ab", "ab@@", "ba@@", "abab", "abba@@", "c", "@", "@@@", "a@@@"]
VOCABULARY = Vocabulary.learn([PIECES])
SENTENCES = st.lists(st.sampled_from(PIECES), max_size=40).map(VOCABULARY.encode)


@given(st.lists(st.tuples(SENTENCES, SENTENCES, st.sampled_from([None, "p"])), min_size=1, max_size=30))
def test_split_sentences_spell_the_same_and_fit_the_same_shape(rows):
    packer = Packer([Example(*row, [], []) for row in rows], {"p": 0}, 200, Team(0, 1))
    plain, split = (
        packer.epoch(np.random.default_rng(0), 0, dropout).batches(torch.device("cpu"))
        for dropout in (None, SubwordDropout(VOCABULARY.halves(), 0.9))
    )
    found = []
    for batch in split:
        sources = sentences_in(batch.source.ids, batch.source.segments)
        targets = sentences_in(batch.target_labels, batch.target.segments)
        found += [(VOCABULARY.decode(sources[n]), VOCABULARY.decode(targets[n])) for n in sources]
        assert (batch.source.ids.shape, batch.picture_keys.shape) == (
            plain[0].source.ids.shape,
            plain[0].picture_keys.shape,
        )
        assert (batch.source.positions[: batch.picture_rows] < batch.longest).all()
        assert batch.tokens == sum(map(len, targets.values()))
    assert sorted(found) == sorted((VOCABULARY.decode(source), VOCABULARY.decode(target)) for source, target, _ in rows)


def test_a_subword_splits_at_the_rate_and_its_halves_may_split_again():
    column = Column.of([VOCABULARY.encode(["abab"])] * 4000)
    lengths = SubwordDropout(VOCABULARY.halves(), 0.3).split(column, 9, np.random.default_rng(0)).lengths
    assert 0.67 < (lengths == 2).mean() < 0.73
    assert lengths.max() == 5
