"""BLEU, METEOR, chrF and the choice between senses, each with the signature that reproduces it."""

from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Any, NamedTuple

from sacrebleu import BLEU, CHRF

from camt.schemas.recipe import Evaluation, Metric
from camt.schemas.results import Score

RESAMPLES = 1000


class Lines(NamedTuple):
    tokenised: list[str]
    plain: list[str]


def score_all(
    hypotheses: Lines, references: Lines, settings: Evaluation, target: str, lowercase: bool
) -> dict[str, Score]:
    scores: dict[str, Score] = {
        metric: _score(metric, hypotheses, references, target, lowercase) for metric in settings.metrics
    }
    if senses := sense_accuracy(hypotheses.tokenised, references.tokenised, settings.senses):
        scores["senses"] = senses
    return scores


def _score(metric: Metric, hypotheses: Lines, references: Lines, target: str, lowercase: bool) -> Score:
    match metric:
        case "bleu" if target != "zh":  # as the papers score: on Moses-tokenised text
            return _sacrebleu(BLEU(tokenize="none", force=True), hypotheses.tokenised, references.tokenised)
        case "bleu" | "bleu_detok":
            standard = BLEU(tokenize="zh" if target == "zh" else "13a", lowercase=lowercase)
            return _sacrebleu(standard, hypotheses.plain, references.plain)
        case "chrf":
            return _sacrebleu(CHRF(lowercase=lowercase), hypotheses.plain, references.plain)
        case "meteor":
            return meteor(hypotheses.tokenised, references.tokenised)


def _sacrebleu(metric: Any, hypotheses: list[str], references: list[str]) -> Score:
    # sacreBLEU's resamples are float32, and it fails to average them when some of them score a plain 0.0.
    from_statistics = metric._compute_score_from_stats
    metric._compute_score_from_stats = lambda statistics: from_statistics([float(count) for count in statistics])
    score = metric.corpus_score(hypotheses, [references], n_bootstrap=RESAMPLES)
    return Score(value=score.score, interval=float(score._ci), signature=str(metric.get_signature()))


class _NoSynonyms:
    """Stands where NLTK wants WordNet, which is English and would need a download."""

    def synsets(self, word: str) -> list[object]:
        return []


def meteor(hypotheses: Sequence[str], references: Sequence[str]) -> Score:
    """The mean of NLTK's sentence scores, as in the papers. The Meteor 1.5 tool gives lower figures."""
    from nltk.translate.meteor_score import single_meteor_score

    scores = [
        single_meteor_score(reference.split(), hypothesis.split(), wordnet=_NoSynonyms())
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    ]
    return Score(value=100 * fmean(scores), signature=f"nltk:{version('nltk')}|mean:sentence|stem:porter|synonyms:no")


def sense_accuracy(
    hypotheses: Sequence[str], references: Sequence[str], senses: Sequence[Sequence[str]]
) -> Score | None:
    """Where a reference has a word of a group, the hypothesis must have that word and none of its rivals."""
    groups = [{word.lower() for word in group} for group in senses]
    hits = [
        group.intersection(hypothesis.lower().split()) == wanted
        for hypothesis, reference in zip(hypotheses, references, strict=True)
        for group in groups
        if (wanted := group.intersection(reference.lower().split()))
    ]
    return Score(value=100 * fmean(hits), signature=f"groups:{len(groups)}|words:{len(hits)}") if hits else None


def plain_scores(hypotheses: list[str], references: list[str], target: str) -> tuple[float, float]:
    """Standard BLEU and chrF, ignoring case: for models that may tokenise differently."""
    bleu = BLEU(tokenize="zh" if target == "zh" else "13a", lowercase=True)
    return bleu.corpus_score(hypotheses, [references]).score, CHRF(lowercase=True).corpus_score(
        hypotheses, [references]
    ).score
