import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from camt.corpus.misalignment import wrong_runs
from camt.errors import UserError
from tests.support.corpora import lines_of, real_split, write_split


@given(st.lists(st.tuples(st.integers(12, 40), st.integers(6, 30)), max_size=4), st.booleans(), st.booleans())
def test_runs_are_found_to_the_row_wherever_they_lie(lengths, from_the_start, to_the_end):
    ranks, expected = [], []
    for right, wrong in lengths:
        ranks += [0.0] * (right if ranks or not from_the_start else 0)
        expected.append(range(len(ranks), len(ranks) + wrong))
        ranks += [0.9] * wrong
    assert wrong_runs(ranks + [0.0] * (0 if to_the_end else 5)) == expected


def test_wrong_pictures_here_and_there_are_no_run():
    rng = random.Random(0)
    assert wrong_runs([rng.random() if rng.random() < 0.1 else 0.02 for _ in range(30_000)]) == []


def test_a_list_of_pictures_that_slipped_by_a_line_stops_the_run_or_trains_as_text(built, copy, tmp_path, endpoint):
    assert built[1].stages["audit"].facts["wrong pictures"] == 0
    names = lines_of(tmp_path / "corpus/data/task1/image_splits/train.txt")
    write_split(tmp_path / "corpus", "train", pictures=[*names[1:], names[0]])
    with pytest.raises(UserError, match=r"of 24 training pictures do not fit their captions.*slipped by a line"):
        copy()
    facts = copy({"audit.max_wrong_pictures": 1}, until="audit").stages["audit"].facts
    assert (facts["wrong pictures"] >= 20, facts["captions"], endpoint.requests) == (
        True,
        24 - facts["wrong pictures"],
        [],
    )


def test_too_few_pictures_to_check_are_not_counted_as_checked(data, copy, tmp_path):
    real_split(data, tmp_path / "corpus", "train", 5, 40)
    assert "wrong pictures" not in copy(until="audit").stages["audit"].facts
