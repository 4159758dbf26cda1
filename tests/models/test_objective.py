import pytest
import torch
from torch.nn.functional import cosine_similarity, cross_entropy

from camt.models.objective import compute_losses, total_loss
from camt.schemas.recipe import Objective
from camt.schemas.rows import END
from tests.support.networks import (
    alone,
    network_of,
    one_batch,
    plain_bias,
    plain_fusion,
    plain_log_probabilities,
    plain_patches,
    random_examples,
    random_features,
    sentences_in,
)

LOSSES = ("nmt", "mmt", "ctr", "vqa", "aug")


def one_by_one(network, examples, deleted_sources, features, objective):
    """The five losses from unpacked sentences, each beside its own picture alone."""
    smoothing = objective.label_smoothing
    losses = dict.fromkeys(LOSSES, 0)
    with_source, with_question = [], []

    def predict(encoded, source, target, decoder=None):
        return plain_log_probabilities(network, encoded, source, [END, *target[:-1]], decoder)

    def entropy(logs, target):
        return -((1 - smoothing) * logs[range(len(target)), target] + smoothing * logs.mean(-1)).sum()

    for source, target, picture, question, answer in examples:
        encoded = network.encode(alone(source))
        losses["nmt"] += entropy(predict(encoded, source, target), target)
        if picture is None:
            continue
        patches = plain_patches(network, features, picture)
        p = predict(plain_fusion(network.fusion, encoded, patches), source, target)
        losses["mmt"] += entropy(p, target)
        shorter = deleted_sources[tuple(source), tuple(target)]
        fusion = getattr(network, "aug_fusion", network.fusion)
        q = predict(plain_fusion(fusion, network.encode(alone(shorter)), patches), shorter, target)
        m = ((p.exp() + q.exp()) / 2).log()
        losses["aug"] += (p.exp() * (p - m) + q.exp() * (q - m)).sum() / 2
        with_source.append((picture, source, patches.mean(0), encoded[0].mean(0)))
        if question:
            asked = network.encode(alone(question), getattr(network, "question_encoder", None))
            fused = plain_fusion(network.question_fusion, asked, patches)
            losses["vqa"] += entropy(predict(fused, question, answer, network.answer_decoder), answer)
            with_question.append((picture, question, patches.mean(0), asked[0].mean(0)))

    losses = {name: loss / sum(len(example.target) for example in examples) for name, loss in losses.items()}
    for rows in (with_source, with_question):
        for picture, text, seen, read in rows:
            rivals = [row[3] for row in rows if row[0] != picture and row[1] != text]
            scores = cosine_similarity(seen, torch.stack([read, *rivals]), dim=-1) / objective.temperature
            losses["ctr"] -= scores.log_softmax(0)[0] / len(rows)
    return losses


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"norm": "post", "distance_penalty": True},
        {"separate_question_encoder": True, "separate_aug_attention": True},
    ],
)
def test_a_packed_batch_gives_the_losses_and_gradients_of_its_sentences_one_by_one(options):
    objective, features, examples = Objective(), random_features(), random_examples(30)
    network = network_of(**options)
    batch, slots = one_batch(examples, features, deletion=0.3)
    assert len(batch.source.ids) < len(examples) / 3
    sources = sentences_in(batch.source.ids, batch.source.segments)
    targets = sentences_in(batch.target_labels, batch.target.segments)
    shorter = sentences_in(batch.deleted.ids, batch.deleted.segments)
    deleted = {(tuple(sources[number]), tuple(targets[number])): ids for number, ids in shorter.items()}

    packed = compute_losses(network, batch, slots, objective)
    plain = one_by_one(network, examples, deleted, features, objective)

    parameters = list(network.parameters())
    for name in LOSSES:
        assert plain[name] > 0
        torch.testing.assert_close(packed[name], plain[name], atol=1e-6, rtol=1e-4)
        ours, theirs = (
            torch.autograd.grad(losses[name], parameters, retain_graph=True, materialize_grads=True)
            for losses in (packed, plain)
        )
        torch.testing.assert_close(ours, theirs, atol=2e-6, rtol=1e-3)


def test_the_total_is_equation_17():
    losses = {name: torch.tensor(value) for name, value in zip(LOSSES, (1.0, 2, 3, 4, 5), strict=True)}
    assert total_loss(losses, Objective()) == pytest.approx(1 + 2 + 0.3 * 3 + 0.5 * 4 + 0.1 * 5)


def test_nmt_gives_the_picture_parameters_no_gradient():
    network = network_of()
    losses = compute_losses(network, *one_batch(random_examples(20), random_features()), Objective())
    picture_parameters = [*network.projection.parameters(), *network.fusion.parameters()]
    by_nmt, by_mmt = (
        torch.autograd.grad(losses[name], picture_parameters, retain_graph=True, materialize_grads=True)
        for name in ("nmt", "mmt")
    )
    assert not any(gradient.any() for gradient in by_nmt)
    assert all(gradient.any() for gradient in by_mmt)


@pytest.mark.parametrize("off", LOSSES)
def test_switching_one_loss_off_leaves_the_others_as_they_were(off):
    network, batch = network_of(), one_batch(random_examples(20, pictured=1), random_features(), deletion=0.2)
    every = compute_losses(network, *batch, Objective())
    fewer = network_of(Objective(**{off: 0}))
    fewer.load_state_dict(network.state_dict(), strict=False)
    del every[off]
    torch.testing.assert_close(compute_losses(fewer, *batch, Objective(**{off: 0})), every)


def test_rows_with_no_picture_still_learn_to_translate_when_nmt_is_off():
    network, batch = network_of(), one_batch(random_examples(10, pictured=0), random_features())[0]
    as_nmt = compute_losses(network, batch, None, Objective())["nmt"]
    assert compute_losses(network, batch, None, Objective(nmt=0)) == {"mmt": as_nmt}


@pytest.mark.parametrize("fusion", ["words", "both"])
def test_evidence_for_words_shifts_each_sentence_s_logits_by_its_own_picture(fusion):
    objective, features, examples = Objective(nmt=0, ctr=0, vqa=0, aug=0), random_features(), random_examples(30)
    network = network_of(objective, fusion=fusion)
    packed, plain = compute_losses(network, *one_batch(examples, features), objective)["mmt"], 0
    for source, target, picture, *_ in examples:
        encoded, bias = network.encode(alone(source)), plain_bias(network, features, picture) if picture else 0
        if picture and fusion == "both":
            encoded = plain_fusion(network.fusion, encoded, plain_patches(network, features, picture))
        logs = plain_log_probabilities(network, encoded, source, [END, *target[:-1]], bias=bias)
        plain += cross_entropy(logs, torch.tensor(target), label_smoothing=0.1, reduction="sum")
    plain /= sum(len(example.target) for example in examples)
    torch.testing.assert_close(packed, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, network.parameters()) for loss in (packed, plain)))


def test_evidence_for_words_gives_the_text_the_gradient_of_a_text_only_model():
    objective, batch = Objective(ctr=0, vqa=0, aug=0), one_batch(random_examples(30), random_features())
    network, text_only = network_of(objective, fusion="words"), network_of(feature_width=None)
    text_only.load_state_dict(network.state_dict(), strict=False)
    total_loss(compute_losses(network, *batch, objective), objective).backward()
    compute_losses(text_only, batch[0], None, Objective(mmt=0, ctr=0, vqa=0, aug=0))["nmt"].backward()
    gradients = {name: parameter.grad for name, parameter in network.named_parameters()}
    assert all(gradients.pop(f"word_bias.{name}").any() for name in ("by_token", "by_stem"))
    torch.testing.assert_close(gradients, {name: parameter.grad for name, parameter in text_only.named_parameters()})


def test_rdrop_is_the_disagreement_that_dropout_causes():
    batch, objective = one_batch(random_examples(30), random_features()), Objective(rdrop=5)
    twice, once = (compute_losses(network_of(), *batch, weights) for weights in (objective, Objective()))
    assert twice.pop("rdrop").item() == pytest.approx(0, abs=1e-6)
    torch.testing.assert_close(twice, once)
    assert compute_losses(network_of(dropout=0.3), *batch, objective)["rdrop"] > 0.01
