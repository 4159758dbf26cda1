import pytest
import torch

from camt.models import search
from camt.models.search import Source, search_ids
from camt.schemas.recipe import Decoding
from camt.schemas.rows import END, PAD
from tests.support.networks import (
    alone,
    network_of,
    plain_bias,
    plain_fusion,
    plain_log_probabilities,
    plain_patches,
    random_examples,
    random_features,
    translate_ids,
)

FEATURES = random_features()
SOURCES = [Source(tuple(example.source), example.picture_hash) for example in random_examples(16, longest=6)]


@pytest.fixture(
    scope="module", params=[{}, {"fusion": "both", "seed": 4}, {"fusion": "words", "distance_penalty": True}]
)
def network(request):
    """Random, but leaning toward END, so that some hypotheses end early and some meet the limit."""
    network = network_of(**{"seed": 3} | request.param).eval()
    network.decoder.norm.weight.data *= torch.randn(16).sign()  # else a tied table just repeats its input
    network.decoder.norm.bias.data += 0.6 * network.embedding.weight.data[END]
    return network


@torch.no_grad()
def plain_beam_search(network, source, decoding):
    encoded, bias = network.encode(alone(source.ids)), 0
    if source.picture and network.word_bias:
        bias = decoding.guidance * plain_bias(network, FEATURES, source.picture)
    if source.picture and network.settings.attends:
        encoded = plain_fusion(network.fusion, encoded, plain_patches(network, FEATURES, source.picture))
    limit = 2 * len(source.ids) + 10
    going, ended = [(0.0, [END])], []
    for length in range(1, limit + 1):
        candidates = [
            (score + log, [*prefix, token])
            for score, prefix in going
            for token, log in enumerate(
                plain_log_probabilities(network, encoded, source.ids, prefix, bias=bias)[-1].tolist()
            )
            if token != PAD and (length > 1 if token == END else length < limit)
        ]
        candidates.sort(reverse=True)
        best = candidates[: decoding.beam]
        ended += [(score / length**decoding.length_penalty, ids[1:-1]) for score, ids in best if ids[-1] == END]
        going = [candidate for candidate in candidates if candidate[1][-1] != END][: decoding.beam]
        if len(ended) >= decoding.beam and (
            not going or max(ended)[0] >= going[0][0] / length**decoding.length_penalty
        ):
            break
    return max(ended)[1]


@pytest.mark.parametrize(
    "decoding", [Decoding(beam=1), Decoding(beam=4, guidance=2), Decoding(beam=3, length_penalty=0.3)]
)
def test_batched_search_with_a_cache_equals_plain_search(network, decoding):
    found = translate_ids(network, SOURCES, FEATURES, decoding)
    assert found == [plain_beam_search(network, source, decoding) for source in SOURCES]
    assert len({len(ids) for ids in found}) > 2


def test_junk_that_ends_early_does_not_stop_a_confident_translation(monkeypatch):
    def step(self, tokens, beam):
        """It is sure of 2, 3, ... 9 and then END. Its second choice is always END."""
        logs = torch.full((len(tokens), 12), -9.0)
        logs[:, END] = torch.where(tokens == 9, -0.1, -4.0)
        logs.scatter_(1, tokens[:, None] + 1, torch.where(tokens[:, None] < 9, -0.1, -9.0))
        return logs[:, END], *logs.index_fill(1, torch.tensor([PAD, END]), -torch.inf).topk(beam)

    monkeypatch.setattr(search._Stepper, "step", step)
    monkeypatch.setattr(search._Stepper, "keep", lambda *_: None)
    found = translate_ids(network_of().eval(), [Source((5, END), None)], None, Decoding(beam=2))
    assert found == [list(range(2, 10))]


def test_a_translation_does_not_depend_on_its_batch(network, monkeypatch):
    together = translate_ids(network, SOURCES, FEATURES, Decoding())
    assert together == [translate_ids(network, [source], FEATURES, Decoding())[0] for source in SOURCES]
    monkeypatch.setattr(search, "CPU_BATCH", 100)
    assert together == translate_ids(network, SOURCES[::-1], FEATURES, Decoding())[::-1]


@pytest.mark.parametrize("count", [1, 5, 40])
def test_the_largest_by_groups_are_the_largest(count):
    values = torch.randn(50, 10 * search.GROUP, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(search._largest(values, count), tuple(values.topk(count)))


def test_an_empty_source_gives_an_empty_translation(network):
    assert translate_ids(network, [Source((END,), None)], None, Decoding()) == [[]]


def test_the_n_best_are_distinct_and_ranked_and_start_with_the_best():
    network = network_of().eval()
    ranked = search_ids(network, SOURCES, FEATURES, Decoding(), 4)
    assert [found[0].ids for found in ranked] == translate_ids(network, SOURCES, FEATURES, Decoding())
    for found in ranked:
        assert len({tuple(ids) for ids, _ in found}) == 4
        assert found == sorted(found, key=lambda hypothesis: -hypothesis.score)
