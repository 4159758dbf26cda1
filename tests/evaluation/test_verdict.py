import pytest

from camt.evaluation.verdict import judge
from camt.schemas.recipe import Objective
from camt.schemas.results import Comparison

GAIN, CHANCE, LOSS = (Comparison(rows=99, gain=gain, p=p) for gain, p in ((2, 0.01), (2, 0.2), (-2, 0.01)))


@pytest.mark.parametrize(
    ("against", "objective", "helped"),
    [
        ({"shuffled": GAIN, "none": GAIN}, {}, True),
        ({"shuffled": GAIN, "none": GAIN, "text-only": GAIN}, {}, True),
        ({"shuffled": GAIN, "none": CHANCE}, {}, False),
        ({"shuffled": CHANCE, "none": GAIN}, {}, False),
        ({"shuffled": GAIN, "none": LOSS}, {}, False),
        ({"shuffled": GAIN, "none": GAIN, "text-only": CHANCE}, {}, False),
        ({"shuffled": GAIN, "none": GAIN}, {"nmt": 0}, None),
        ({"shuffled": GAIN, "none": GAIN, "text-only": GAIN}, {"nmt": 0}, True),
        ({}, {}, None),
        ({"none": GAIN.model_copy(update={"rows": 29})}, {}, None),
        ({}, {"mmt": 0}, False),
    ],
)
def test_helping_takes_a_significant_gain_over_a_fair_rival(against, objective, helped):
    assert judge(against, Objective(**objective)).helped is helped
