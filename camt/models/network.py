"""One network for text-only translation, selective attention, MMT-VQA and CAMT. The objective decides its parts."""

import math

import torch
from torch import Tensor, nn

from camt.device import computed
from camt.models.batch import Text
from camt.models.dropout import Dropout
from camt.models.fusion import Projection, SelectiveAttention
from camt.models.layers import Decoder, Encoder, attention_mask, distance_penalty
from camt.models.word_bias import WordBias
from camt.schemas.results import Blueprint


class Network(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        settings, objective = blueprint.model, blueprint.objective
        # One table embeds every text and is both decoders' output layer.
        self.embedding = nn.Embedding(blueprint.vocabulary_size, settings.width)
        self.dropout = Dropout(settings.dropout)
        self.encoder, self.decoder = Encoder(settings), Decoder(settings)
        self.word_bias: WordBias | None = None
        if blueprint.feature_width:
            attends = settings.attends
            if objective.projects(settings):
                self.projection = Projection(blueprint.feature_width, settings)
            if attends and (objective.mmt or objective.aug):
                self.fusion = SelectiveAttention(settings)
            if attends and objective.aug and settings.separate_aug_attention:
                self.aug_fusion = SelectiveAttention(settings)
            if objective.mmt and settings.weighs_words:
                self.word_bias = WordBias(blueprint.feature_width, blueprint.stems)
            if objective.vqa:
                self.question_fusion, self.answer_decoder = SelectiveAttention(settings), Decoder(settings)
            if objective.asks and settings.separate_question_encoder:
                self.question_encoder = Encoder(settings)
        self.settings = settings
        self._initialise()

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        width = self.settings.width
        frequencies = torch.exp(torch.arange(0, width, 2, device=ids.device) * (-math.log(10_000) / width))
        angles = positions[..., None] * frequencies
        return self.dropout(computed(self.embedding(ids) * width**0.5 + torch.cat([angles.sin(), angles.cos()], -1)))

    def encode(self, text: Text, encoder: Encoder | None = None) -> Tensor:
        return (encoder or self.encoder)(self.embed(text.ids, text.positions), self._own_mask(text))

    def decode(self, target: Text, encoded: Tensor, source: Text, decoder: Decoder | None = None) -> Tensor:
        """States that `embedding.weight` turns into each next token's logits."""
        decoder = decoder or self.decoder
        return decoder(
            self.embed(target.ids, target.positions),
            self._own_mask(target, causal=True),
            decoder.remember(encoded),
            computed(attention_mask(target.segments, source.segments)),
        )

    def _own_mask(self, text: Text, causal: bool = False) -> Tensor:
        mask, width = attention_mask(text.segments, text.segments, causal), text.ids.shape[1]
        if self.settings.distance_penalty:
            mask = mask + distance_penalty(width, width, self.settings.heads, mask.device)
        return computed(mask)

    def _initialise(self) -> None:
        nn.init.normal_(self.embedding.weight, std=self.settings.width**-0.5)
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear):
                # Queries, keys and values start as the thirds of one Xavier matrix would.
                gain = 0.5**0.5 if name.endswith(("query", "key", "value")) else 1.0
                nn.init.xavier_uniform_(module.weight, gain)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
