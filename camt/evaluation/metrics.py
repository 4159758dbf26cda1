"""BLEU, METEOR, chrF and the choice between senses, each with the signature that reproduces it."""

from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Any, NamedTuple

from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest

from camt.schemas.recipe import Evaluation, Metric
from camt.schemas.results import Comparison, Score

RESAMPLES = 1000
TOKENISED, PLAIN = 0, 1
BY_CHARACTER = {"zh": "zh", **dict.fromkeys(("ja", "th", "lo", "km", "my"), "char")}  # sacreBLEU's tokenisers


class Lines(NamedTuple):
    tokenised: list[str]
    plain: list[str]

    def only(self, rows: Sequence[int]) -> "Lines":
        return Lines([self.tokenised[row] for row in rows], [self.plain[row] for row in rows])

    @staticmethod
    def joined(parts: Sequence["Lines"]) -> "Lines":
        return Lines(
            [line for part in parts for line in part.tokenised], [line for part in parts for line in part.plain]
        )


def score_all(
    hypotheses: Lines, references: Lines, settings: Evaluation, target: str, lowercase: bool
) -> dict[str, Score]:
    scores: dict[str, Score] = {
        metric: _score(metric, hypotheses, references, target, lowercase) for metric in settings.metrics
    }
    if senses := sense_accuracy(hypotheses.tokenised, references.tokenised, settings.senses):
        scores["senses"] = senses
    return scores


def bleu_of(hypotheses: Lines, references: Lines, target: str, lowercase: bool) -> float:
    metric, side = _sacrebleu("bleu", target, lowercase)
    return metric.corpus_score(hypotheses[side], [references[side]]).score


def compare(system: Lines, rival: Lines, references: Lines, target: str, lowercase: bool) -> Comparison:
    metric, side = _sacrebleu("bleu", target, lowercase)
    # Where no reference has four words, plain BLEU is 0 whatever is written.
    metric.effective_order = target not in BY_CHARACTER and all(len(line.split()) < 4 for line in references.tokenised)
    systems = [("rival", rival[side]), ("system", system[side])]
    theirs, ours = PairedTest(systems, {"BLEU": metric}, [references[side]], "bs", RESAMPLES)()[1]["BLEU"]
    gain = ours.score - theirs.score
    # For equal scores, sacreBLEU gives its smallest p.
    return Comparison(rows=len(references.plain), gain=gain, p=ours.p_value if gain else 1.0)


def _score(name: Metric, hypotheses: Lines, references: Lines, target: str, lowercase: bool) -> Score:
    if name == "meteor":
        return meteor(hypotheses.tokenised, references.tokenised)
    metric, side = _sacrebleu(name, target, lowercase)
    score = metric.corpus_score(hypotheses[side], [references[side]], n_bootstrap=RESAMPLES)
    return Score(value=score.score, interval=float(score._ci), signature=str(metric.get_signature()))


def _sacrebleu(name: Metric, target: str, lowercase: bool) -> tuple[Any, int]:
    """The metric, and the side of Lines that it reads."""
    metric: Any
    if name == "chrf":
        metric, side = CHRF(lowercase=lowercase), PLAIN
    elif name == "bleu" and target not in BY_CHARACTER:  # as the papers score: on Moses-tokenised text
        metric, side = BLEU(tokenize="none", force=True), TOKENISED
    else:
        metric, side = BLEU(tokenize=BY_CHARACTER.get(target, "13a"), lowercase=lowercase), PLAIN
    # sacreBLEU's resamples are float32, and it fails to average them when some of them score a plain 0.0.
    from_statistics = metric._compute_score_from_stats
    metric._compute_score_from_stats = lambda statistics: from_statistics([float(count) for count in statistics])
    return metric, side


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
    bleu, chrf = (_sacrebleu(name, target, lowercase=True)[0] for name in ("bleu_detok", "chrf"))
    return bleu.corpus_score(hypotheses, [references]).score, chrf.corpus_score(hypotheses, [references]).score
