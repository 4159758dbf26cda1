"""Keeps a small model to the form of a pair: a question, other words of the caption as its answer, and a type.

Left free, a model of this size invents types and answers, and half of its replies fail a check.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from camt.questions.leads import lead_for, phrases
from camt.questions.requests import Request

START, BEFORE_ANSWER, BEFORE_TYPE = '{"question": "', '?", "answer": "', '", "type": "'
QUESTION_TOKENS = 24
Choices = dict[tuple[int, ...], str]  # what each run of tokens stands for


class Form:
    """What all replies share."""

    def __init__(self, tokeniser: Any, types: Sequence[str], vocabulary_size: int) -> None:
        self.tokeniser = tokeniser
        self.types = self.choices({f'{kind}"}}': kind for kind in types})
        self.question_mark = self.choices({BEFORE_ANSWER: "?"})
        pieces = tokeniser.batch_decode([[token] for token in range(len(tokeniser))])
        self.in_a_question = torch.zeros(vocabulary_size, dtype=torch.bool)
        self.in_a_question[: len(pieces)] = torch.tensor([not re.search(r'["?\\\n{}]', piece) for piece in pieces])
        self.in_a_question[tokeniser.all_special_ids] = False

    def choices(self, texts: Mapping[str, str]) -> Choices:
        ids = self.tokeniser(list(texts), add_special_tokens=False)["input_ids"]
        return dict(zip(map(tuple, ids), texts.values(), strict=True))


class Guide:
    """One reply, a token at a time."""

    def __init__(self, form: Form, request: Request) -> None:
        self.question = self.answer = self.type = ""
        self._form, self._caption, self._asked = form, request.caption, list[int]()
        self._choices, self._free = form.question_mark, form.in_a_question
        self._taken: tuple[int, ...] = ()  # of one of the choices
        self._lead = lead_for(request, form.types.values())
        self.opening = self._lead.opening if self._lead else ""
        if self._lead:  # the question must not give its answer away
            heads = {f" {answer.split()[-1].lower()}": "" for answer in self._lead.answers}
            self._free = self._free.index_fill(0, torch.tensor([ids[0] for ids in form.choices(heads)]), False)

    def allowed(self) -> Tensor:
        asking = not (self.question or self._taken) and len(self._asked) < QUESTION_TOKENS
        mask = self._free.clone() if asking else torch.zeros_like(self._free)
        mask[self._following()] = True
        return mask

    def take(self, token: int) -> None:
        if token not in self._following():
            return self._asked.append(token)
        self._taken += (token,)
        if (chosen := self._choices.get(self._taken)) is None:
            return
        self._taken = ()
        if not self.question:
            self.question = (self.opening + self._form.tokeniser.decode(self._asked)).strip() + chosen
            spans = self._lead.answers if self._lead else phrases(self._caption, self.question)
            self._choices = self._form.choices({span + BEFORE_TYPE: span for span in spans})
        elif not self.answer:
            self.answer, self._choices = chosen, self._form.types
            self.type = self._lead.type if self._lead else ""
        else:
            self.type = chosen

    def _following(self) -> list[int]:
        depth = len(self._taken)
        return [ids[depth] for ids in self._choices if ids[:depth] == self._taken]
