"""Small random networks and examples, and the method written plainly, a sentence at a time."""

import math

import numpy as np
import torch

from camt.models.batch import Text
from camt.models.features import FeatureTable
from camt.models.network import Network
from camt.models.search import search_ids
from camt.schemas.recipe import Model, Objective
from camt.schemas.results import Blueprint
from camt.schemas.rows import END, Example
from camt.training.packing import Packer
from camt.training.team import Team

VOCABULARY, FEATURE_WIDTH = 30, 12


def blueprint(objective=None, vocabulary=VOCABULARY, feature_width=FEATURE_WIDTH, **model):
    sizes = {"layers": 2, "width": 16, "feed_forward": 24, "heads": 2, "dropout": 0, "picture_dropout": 0}
    return Blueprint(
        model=Model(**sizes | model),
        objective=objective or Objective(),
        vocabulary_size=vocabulary,
        feature_width=feature_width,
        stems=tuple(token // 3 for token in range(vocabulary)),
    )


def network_of(objective=None, seed=0, **options):
    torch.manual_seed(seed)
    network = Network(blueprint(objective, **options))
    for parameter in network.parameters():
        if parameter.ndim == 1 or not parameter.any():  # zero biases and unit gains would hide mistakes
            parameter.data += 0.1 * torch.randn_like(parameter)
    return network


def random_features(pictures=6, seed=0):
    features = np.random.default_rng(seed).normal(size=(pictures, 5, FEATURE_WIDTH)).astype(np.float16)
    return FeatureTable([f"p{n}" for n in range(pictures)], features)


def random_examples(count, seed=0, longest=14, pictured=0.7):
    rng = np.random.default_rng(seed)

    def text(most):
        return [*rng.integers(2, VOCABULARY, rng.integers(1, most + 1)).tolist(), END]

    examples = []
    for _ in range(count):
        picture = f"p{rng.integers(6)}" if rng.random() < pictured else None
        pair = (text(longest), text(3)) if picture and rng.random() < 0.7 else ([], [])
        examples.append(Example(text(longest), text(longest), picture, *pair))
    return examples


def batches_of(examples, batch_tokens, deletion=0.1, seed=0, team=(0, 1), device="cpu"):
    packer = Packer(examples, random_features().row_of, batch_tokens, Team(*team))
    return packer.epoch(np.random.default_rng(seed), deletion).batches(torch.device(device))


def one_batch(examples, features, deletion=0.0):
    (batch,) = batches_of(examples, 10**6, deletion)
    return batch, features.take(batch.picture_keys.clamp(min=0))


def sentences_in(ids, segments):
    """A packed text's sentences, by segment number."""
    return {number: ids[segments == number].tolist() for number in segments.unique().tolist() if number}


def alone(ids):
    ids = torch.tensor([ids])
    return Text(ids, torch.arange(ids.shape[1])[None], torch.ones_like(ids))


def plain_patches(network, features, picture):
    return network.projection(features.take(torch.tensor([features.row_of[picture]])))[0]


def plain_fusion(fusion, text, patches):
    queries, keys, values = fusion.query(text), fusion.key(patches), fusion.value(patches)
    attended = fusion.output(torch.softmax(queries @ keys.T / math.sqrt(text.shape[-1]), -1) @ values)
    gate = torch.sigmoid(fusion.gate(torch.cat([text, attended], -1)))
    return (1 - gate) * text + gate * attended


def plain_bias(network, features, picture):
    words, whole = network.word_bias, features.take(torch.tensor([features.row_of[picture]]))[0, 0].float()
    weights = [0.5 * words.by_token[token] + words.by_stem[token // 3] for token in range(VOCABULARY)]
    return torch.stack(weights) @ ((whole - words.mean) / words.deviation)


def plain_log_probabilities(network, encoded, source, prefix, decoder=None, bias=0):
    """Of the token that follows each token of `prefix`, with no cache."""
    states = network.decode(alone(prefix), encoded, alone(source), decoder)[0]
    return (states @ network.embedding.weight.T + bias).log_softmax(-1)


def translate_ids(*arguments):
    return [best.ids for (best,) in search_ids(*arguments)]
