"""The dataset page."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from camt.pages.charts import histograms
from camt.pages.rendering import render
from camt.questions.verdicts import acceptance_of
from camt.schemas.recipe import Questions
from camt.schemas.rows import Pair
from camt.storage.files import lot

PUBLISHED_TYPES = {
    "CAMT, table 1": {
        "Spatial": 13662,
        "Entity": 5202,
        "Attribute": 2388,
        "Action": 2237,
        "Quantity": 242,
        "Event": 200,
    },
    "MMT-VQA, table 6": {"Character": 18423, "Color": 5303, "Noun": 5133, "Number": 141},
}
EXAMPLES = 3  # of each type and each reason


def funnel(tries: Sequence[Pair]) -> list[dict[str, str | int]]:
    """A row for each outcome, with a count for each round."""
    counts = Counter((pair.reason or "accepted", pair.round) for pair in tries)
    rounds = sorted({number for _, number in counts})
    outcomes = sorted({outcome for outcome, _ in counts}, key=lambda outcome: (outcome != "accepted", outcome))
    return [{"outcome": outcome, **{f"round {n}": counts[outcome, n] for n in rounds}} for outcome in outcomes]


def score_figure(tries: Sequence[Pair], settings: Questions) -> str | None:
    series = {}
    for name, least in (("SBERT", settings.min_sbert), ("CLIP", settings.min_clip)):
        scores = [score for pair in tries if (score := getattr(pair, name.lower())) is not None]
        if scores and least is not None:
            series[name] = scores, least
    return histograms(series, "cosine") if series else None


def dataset_page(
    tries: Sequence[Pair], settings: Questions, facts: Mapping[str, int | float], thumbnail: Callable[[str], str]
) -> str:
    types = Counter(pair.type for pair in tries if not pair.reason)
    paper = next((name for name, counts in PUBLISHED_TYPES.items() if types.keys() <= counts.keys()), None)
    examples: dict[str, list[Pair]] = {}
    for pair in sorted(tries, key=lambda pair: (bool(pair.reason), lot("example", pair.source, pair.picture_hash))):
        shown = examples.setdefault(f"Rejected: {pair.reason}" if pair.reason else pair.type, [])
        if len(shown) < EXAMPLES:
            shown.append(pair)
    published = PUBLISHED_TYPES.get(paper or "", {})
    return render(
        "questions/dataset.html.j2",
        title="Questions",
        facts=facts,
        acceptance=acceptance_of(tries),
        types={name: types[name] for name in [*published, *sorted(types)]},
        paper=paper,
        published=published,
        figure=score_figure(tries, settings),
        funnel=funnel(tries),
        examples=examples,
        thumbnail=thumbnail,
    )
