import shutil

import pytest
import torch

from camt.evaluation.inspection import Inspector, Shown
from camt.progress import silent
from camt.schemas.rows import END
from tests.support.corpora import TEXT_ONLY, lines_of
from tests.support.endpoint import about_the_caption, caption_of, completion
from tests.support.networks import (
    alone,
    network_of,
    plain_bias,
    plain_fusion,
    plain_log_probabilities,
    plain_patches,
    random_examples,
    random_features,
)

FEATURES = random_features()
ROWS = [Shown(example.source, example.picture_hash, example.target) for example in random_examples(9, pictured=1)]


@torch.no_grad()
@pytest.mark.parametrize("fusion", ["attention", "both"])
def test_perplexities_and_answers_equal_those_worked_out_a_sentence_at_a_time(fusion):
    network = network_of(fusion=fusion).eval()
    inspector, expected, greedy = Inspector(network, FEATURES, silent), [], []
    for text, picture, reply in ROWS:
        encoded, patches = network.encode(alone(text)), plain_patches(network, FEATURES, picture)
        bias = plain_bias(network, FEATURES, picture) if fusion == "both" else 0
        logs = plain_log_probabilities(
            network, plain_fusion(network.fusion, encoded, patches), text, [END, *reply[:-1]], bias=bias
        )
        expected.append(-float(logs[range(len(reply)), reply].mean()))
        fused = plain_fusion(network.question_fusion, encoded, patches)
        greedy.append(int(plain_log_probabilities(network, fused, text, [END], network.answer_decoder).argmax()))
    assert inspector.log_perplexities(ROWS) == pytest.approx(expected, abs=1e-4)
    answered = [
        row._replace(reply=[token if n < 3 else 2 + (token + 1) % 9])
        for n, (row, token) in enumerate(zip(ROWS, greedy, strict=True))
    ]
    assert inspector.answer_accuracy(answered) == pytest.approx(100 / 3)


def test_the_gate_is_its_bias_where_it_has_no_weights_and_attention_adds_up_to_one():
    network = network_of().eval()
    network.fusion.gate.weight.data.zero_()
    network.fusion.gate.bias.data.fill_(1)
    inspector = Inspector(network, FEATURES, silent)
    assert inspector.mean_gate(ROWS) == pytest.approx(0.7311, abs=1e-4)
    assert [sum(weights) for weights in inspector.attention(ROWS[0])] == pytest.approx([1] * len(ROWS[0].text))
    assert inspector.retrieval([row._replace(picture="p0") for row in ROWS]).at_1 == 100  # every text is its own


def test_on_commute_a_text_only_model_gets_exactly_half_and_one_with_pictures_needs_them(copy, data, tmp_path):
    from camt.errors import UserError

    text_only = copy(TEXT_ONLY | {"evaluation.commute": data / "commute"}, until="analysis")
    assert text_only.stages["analysis"].facts == {"CoMMuTE %": 50}
    with pytest.raises(UserError, match="300 of CoMMuTE's pictures are not in"):
        copy({"evaluation.commute": data / "commute"}, until="analysis")
    folder = shutil.copytree(data / "commute/en-de", tmp_path / "commute", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    photos = sorted((tmp_path / "corpus/photos").iterdir())
    for number, name in enumerate(lines_of(folder / "img.order")):  # photos stand in for its own, which we lack
        shutil.copyfile(photos[number % len(photos)], folder / name)
    assert 30 < copy({"evaluation.commute": folder}, until="analysis").stages["analysis"].facts["CoMMuTE %"] < 70


def test_the_rows_that_the_language_model_finds_ambiguous_are_scored_apart(copy, endpoint, tmp_path):
    sources = lines_of(tmp_path / "corpus/data/task1/raw/test_2016_flickr.en")
    clear = completion('{"type": "Clear", "question": "What?", "answer": "it"}')
    endpoint.respond = lambda body: about_the_caption(body) if caption_of(body) in sources[:3] else clear
    summary = copy({"evaluation.ambiguous": True})
    assert (summary.scores.splits["test2016"].subsets["ambiguous"].rows, len(endpoint.requests)) == (3, 8)
