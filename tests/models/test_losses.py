from math import exp, log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from camt.models import losses
from camt.models.dropout import Dropout
from camt.models.losses import cross_entropy, info_nce, jensen_shannon


def states_giving(*distributions):
    """With the identity as the table, these states give exactly these probabilities."""
    return torch.tensor([distributions]).log()


def test_cross_entropy_equals_the_smoothed_formula_and_ignores_padding():
    states = states_giving([0.5, 0.25, 0.25], [0.1, 0.2, 0.7], [0.3, 0.3, 0.4])
    first = -0.9 * log(0.25) - 0.1 * (log(0.5) + 2 * log(0.25)) / 3
    second = -0.9 * log(0.7) - 0.1 * (log(0.1) + log(0.2) + log(0.7)) / 3
    assert cross_entropy(states, torch.eye(3), torch.tensor([[1, 2, 0]]), 0.1) == pytest.approx(first + second)


def test_jensen_shannon_equals_the_formula_and_ignores_padding():
    p, q = states_giving([0.5, 0.5], [0.9, 0.1]), states_giving([0.9, 0.1], [0.1, 0.9])
    expected = (0.5 * log(0.5 / 0.7) + 0.5 * log(0.5 / 0.3)) / 2 + (0.9 * log(0.9 / 0.7) + 0.1 * log(0.1 / 0.3)) / 2
    assert jensen_shannon(p, q, torch.eye(2), torch.tensor([[1, 0]])) == pytest.approx(expected, rel=1e-5)


def test_jensen_shannon_of_certain_and_opposite_predictions_is_log_two():
    p = torch.tensor([[[500.0, 0, 0]]])
    assert jensen_shannon(p, p.roll(1, -1), torch.eye(3), torch.tensor([[1]])) == pytest.approx(log(2))


PICTURES = torch.tensor([[2.0, 0], [0, 3], [5, 5]])
TEXTS = torch.tensor([[1.0, 0], [3, 4], [1, 1]])  # cosines with the first two pictures: 1, 0.6 and 0, 0.8


def test_info_nce_equals_the_formula_and_ignores_slots_with_no_text():
    first = -log(exp(1 / 0.7) / (exp(1 / 0.7) + exp(0.6 / 0.7)))
    second = -log(exp(0.8 / 0.7) / (exp(0) + exp(0.8 / 0.7)))
    loss = info_nce(PICTURES, TEXTS, torch.tensor([0, 1, 2]), torch.tensor([0, 1, -1]), 0.7)
    assert loss == pytest.approx((first + second) / 2)


@pytest.mark.parametrize(("pictures", "texts"), [([4, 4, -1], [0, 1, -1]), ([0, 1, -1], [4, 4, -1])])
def test_rows_that_share_a_picture_or_a_text_are_not_negatives(pictures, texts):
    assert info_nce(PICTURES, TEXTS, torch.tensor(pictures), torch.tensor(texts), 0.7) == 0


@given(st.integers(0, 1000), st.integers(1, 200))
def test_chunked_gradients_equal_autograd_at_any_chunk_size(seed, chunk):
    torch.manual_seed(seed)
    first, second, table = (torch.randn(shape, requires_grad=True) for shape in ((3, 5, 4), (3, 5, 4), (11, 4)))
    labels = torch.randint(0, 11, (3, 5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(losses, "CPU_CHUNK", chunk)
        ours = 2 * cross_entropy(first, table, labels, 0.2) + 3 * jensen_shannon(first, second, table, labels)
    p, q = (first @ table.T).softmax(-1), (second @ table.T).softmax(-1)
    m = (p + q) / 2
    divergence = ((p * (p / m).log() + q * (q / m).log()).sum(-1) / 2)[labels > 0].sum()
    entropy = torch.nn.functional.cross_entropy(
        (first @ table.T).mT, labels, ignore_index=0, label_smoothing=0.2, reduction="sum"
    )
    plain = 2 * entropy + 3 * divergence
    inputs = first, second, table
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs), torch.autograd.grad(plain, inputs), atol=1e-4, rtol=1e-4
    )


def test_dropout_drops_its_share_at_every_position_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(50_000, 4))
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([0.3] * 4, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
