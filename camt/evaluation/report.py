"""The HTML report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from camt.errors import examples
from camt.evaluation.figures import curves_figure
from camt.evaluation.names import METRIC_NAMES
from camt.schemas.recipe import Condition
from camt.schemas.results import Curves, Findings, Scores
from camt.schemas.rows import Pair, Row

SAMPLES = 6


class Sample(NamedTuple):
    row: Row
    hypotheses: dict[Condition, str]


def choose_samples(rows: Sequence[Row], hypotheses: Mapping[Condition, Sequence[str]]) -> list[Sample]:
    """The first distinct pairs whose translation changes with the picture, right or wrong; then the first others."""
    distinct: dict[tuple[str, str], Sample] = {}
    for place, row in enumerate(rows):
        translations = {condition: lines[place] for condition, lines in hypotheses.items()}
        distinct.setdefault((row.source, row.target), Sample(row, translations))
    return sorted(distinct.values(), key=lambda sample: len(set(sample.hypotheses.values())) == 1)[:SAMPLES]


def render_report(
    title: str,
    scores: Scores,
    curves: Curves,
    findings: Findings,
    tries: Sequence[Pair],
    samples: Mapping[str, Sequence[Sample]],
    thumbnails: Mapping[str, str],
) -> str:
    environment = Environment(loader=PackageLoader("camt.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"count": "{:,}".format, "examples": examples}
    return environment.get_template("report.html.j2").render(
        title=title,
        splits=scores.splits,
        metrics={name: METRIC_NAMES[name] for split in scores.splits.values() for name in split.headline},
        curves=curves_figure(curves),
        trained_without_pictures="nmt" in curves.epochs[0].losses,
        findings=findings,
        outcomes=sorted(Counter((pair.round, pair.reason or "accepted") for pair in tries).items()),
        samples=samples,
        thumbnails=thumbnails,
    )
