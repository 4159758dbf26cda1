"""The HTML report."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PIL import Image, ImageOps
from sacrebleu import CHRF

from camt.evaluation.figures import curves_figure
from camt.evaluation.metrics import Lines
from camt.evaluation.names import METRIC_NAMES
from camt.evaluation.published import SYSTEMS
from camt.pages.charts import line_charts
from camt.pages.rendering import render
from camt.schemas.recipe import Condition, Recipe
from camt.schemas.results import Analysis, Curves, Findings, Scores
from camt.schemas.rows import Row
from camt.vision.pictures import Album, data_url

SAMPLES = 6
THUMBNAIL_PIXELS, MAP_PIXELS = 192, 224


class Sample(NamedTuple):
    row: Row
    hypotheses: dict[Condition, str]


class Evidence(NamedTuple):
    scores: Scores
    curves: Curves
    analysis: Analysis
    findings: Findings
    published: Mapping[str, Sequence[float | None]]
    funnel: Sequence[Mapping[str, str | int]]
    samples: Mapping[str, Sequence[Sample]]
    pictured: int  # training rows
    pictures_checked: bool


def choose_samples(rows: Sequence[Row], hypotheses: Mapping[Condition, Lines]) -> list[Sample]:
    """The distinct pairs whose translations are least alike by chrF, whether for better or worse."""
    distinct: dict[tuple[str, str], Sample] = {}
    for place, row in enumerate(rows):
        translations = {condition: lines.plain[place] for condition, lines in hypotheses.items()}
        distinct.setdefault((row.source, row.target), Sample(row, translations))
    chrf = CHRF()

    def likeness(sample: Sample) -> float:
        first, *others = dict.fromkeys(sample.hypotheses.values())
        return min((chrf.sentence_score(other, [first]).score for other in others), default=math.inf)

    return sorted(distinct.values(), key=likeness)[:SAMPLES]


def render_report(recipe: Recipe, evidence: Evidence, album: Album | None) -> str:
    def as_the_encoder_sees(picture_hash: str) -> str:
        assert album
        picture, size = album.open(picture_hash), (MAP_PIXELS, MAP_PIXELS)
        return data_url(
            ImageOps.fit(picture, size) if recipe.features.encoder == "clip" else picture.resize(size), MAP_PIXELS
        )

    splits = evidence.scores.splits
    sweeps = {f"BLEU, {split}": found.sweep for split, found in splits.items() if found.sweep}
    return render(
        "evaluation/report.html.j2",
        title=f"{recipe.name}: {recipe.corpus.source} → {recipe.corpus.target}",
        **evidence._asdict(),
        recipe=recipe,
        splits=splits,
        systems=SYSTEMS,
        metrics={name: METRIC_NAMES[name] for split in splits.values() for name in split.headline},
        curves_figure=curves_figure(evidence.curves),
        sweep_figure=line_charts(sweeps, "wrong pictures, %") if sweeps else None,
        thumbnail=lambda picture_hash: album and album.data_url(picture_hash, THUMBNAIL_PIXELS),
        as_the_encoder_sees=as_the_encoder_sees,
        veil=_veil,
    )


def _veil(weights: Sequence[float]) -> str:
    """A pixel for each patch, clear where the weight is largest and dark where there is none."""
    patches = weights[1:]
    side, most = math.isqrt(len(patches)), max(patches) or 1
    veil = Image.new("LA", (side, side))
    veil.putdata([(0, round(215 * (1 - weight / most))) for weight in patches])
    buffer = io.BytesIO()
    veil.save(buffer, "PNG")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
