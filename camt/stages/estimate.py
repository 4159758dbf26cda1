"""What the language model would cost, before anything is sent."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from camt.corpus.audit import captions_and_pictures
from camt.questions.prompts import style_of
from camt.questions.requests import Use
from camt.schemas.recipe import Recipe
from camt.stages.asking import replies_of
from camt.stages.audit import captions_of
from camt.stages.corpus import rows_of
from camt.stages.planning import Step
from camt.stages.questions import chosen
from camt.stages.stage import Job
from camt.storage.store import Store


class Estimate(NamedTuple):
    requests: int  # first tries that are not stored
    input_tokens: int
    output_tokens: int
    dollars: float
    most_requests: int  # if every try failed
    most_dollars: float
    spent: float  # on the stored replies
    budget: float


def estimate(recipe: Recipe, store: Store, steps: Mapping[str, Step]) -> Estimate | None:
    """None unless an endpoint would be asked. With no audit yet, the corpus is read and its pictures trusted."""
    questions, step = recipe.questions, steps.get("questions")
    if step is None or step.action in ("reuse", "skip") or questions.path or not questions.base_url:
        return None
    job = Job(recipe, store, {name: found.artifact for name, found in steps.items() if found.artifact})
    if "audit" in job.upstream:
        captions = captions_of(job)
    else:
        with tempfile.TemporaryDirectory() as folder:
            captions, _ = captions_and_pictures(rows_of(job, Path(folder)), recipe.audit)
    replies, captions = replies_of(job, style_of(questions)), chosen(captions, questions)
    rounds = [replies.unanswered(captions, number) for number in range(1, questions.rounds + 1)]
    budget, most = replies.budget, sum(map(len, rounds))
    # A pilot's own counts are better than a guess from the prompt's length.
    uses = budget.uses or [budget.expected(replies.request(caption, 1)) for caption in captions] or [Use()]
    tokens = [fmean(use[side] for use in uses) for side in (0, 1)]

    def use_of(requests: int) -> Use:
        return Use(round(requests * tokens[0]), round(requests * tokens[1]), questions.batch)

    first = use_of(len(rounds[0]))
    dollars = [
        round(amount, 4) for amount in (budget.tariff.cost(first), budget.tariff.cost(use_of(most)), budget.spent)
    ]
    return Estimate(len(rounds[0]), first[0], first[1], dollars[0], most, dollars[1], dollars[2], questions.budget)


def describe_cost(recipe: Recipe, steps: Mapping[str, Step], found: Estimate | None) -> str:
    questions, step = recipe.questions, steps.get("questions")
    judged = steps.get("ambiguity")
    more = (
        ". It is also asked about each test sentence, on a budget of the same size"
        if judged and judged.action in ("build", "depends")
        else ""
    )
    if found is None and more:
        return f"{questions.model if questions.base_url else 'the local model'} is asked about each test sentence"
    if found is None:
        local = step and step.action not in ("reuse", "skip") and not questions.path
        return "runs on this machine, at no cost" if local else "not asked"
    short = found.spent + found.dollars > found.budget
    return (
        f"{questions.model} at {questions.base_url} gets {found.requests:,} first tries: about "
        f"{found.input_tokens:,} input and {found.output_tokens:,} output tokens, ${found.dollars:,.2f}. "
        f"With regeneration, at most {found.most_requests:,} requests and about ${found.most_dollars:,.2f}. "
        f"${found.spent:,.2f} of the budget of ${found.budget:g} is spent"
        + (", so the stage will stop early unless you raise questions.budget" if short else "")
        + more
    )
