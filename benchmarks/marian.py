"""The baseline for training and decoding: transformers' MarianMTModel, in the shape of a text-only camt model."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import MarianConfig, MarianMTModel

from camt.schemas.results import Blueprint
from camt.schemas.rows import END, PAD

RENAMED = {
    "source_attention.": "encoder_attn.",
    ".attention.": ".self_attn.",
    ".query.": ".q_proj.",
    ".key.": ".k_proj.",
    ".value.": ".v_proj.",
    ".output.": ".out_proj.",
    "feed_forward.widen": "fc1",
    "feed_forward.narrow": "fc2",
    "residuals.0.norm": "self_attn_layer_norm",
    "residuals.2.norm": "final_layer_norm",
}


def marian_like(blueprint: Blueprint) -> MarianMTModel:
    model = blueprint.model
    sizes = {"layers": model.layers, "attention_heads": model.heads, "ffn_dim": model.feed_forward}
    config = MarianConfig(
        vocab_size=blueprint.vocabulary_size,
        d_model=model.width,
        dropout=model.dropout,
        activation_function="relu",
        scale_embedding=True,
        pad_token_id=PAD,
        eos_token_id=END,
        forced_eos_token_id=END,
        decoder_start_token_id=END,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    return MarianMTModel(config)


def load_weights(marian: MarianMTModel, weights: dict[str, Tensor]) -> None:
    own = marian.model.state_dict()
    for name, value in weights.items():
        second_norm = "final_layer_norm" if name.startswith("encoder") else "encoder_attn_layer_norm"
        for ours, theirs in (RENAMED | {"residuals.1.norm": second_norm, "embedding": "shared"}).items():
            name = name.replace(ours, theirs)
        own[name].copy_(value)


def padded(texts: list[list[int]], device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(ids) for ids in texts], True, PAD).to(device)
