"""The stages, in order."""

from dataclasses import replace

from camt.errors import UserError
from camt.stages.ambiguity import AMBIGUITY
from camt.stages.analysis import ANALYSIS
from camt.stages.audit import AUDIT
from camt.stages.corpus import CORPUS
from camt.stages.features import FEATURES
from camt.stages.model import MODEL
from camt.stages.questions import QUESTIONS
from camt.stages.report import REPORT
from camt.stages.scores import SCORES
from camt.stages.stage import Stage
from camt.stages.subwords import SUBWORDS
from camt.stages.tokens import TOKENS
from camt.stages.translations import TRANSLATIONS

DATASET = (CORPUS, AUDIT, QUESTIONS, SUBWORDS, TOKENS, FEATURES)
TRAINING = (*DATASET, MODEL)
PIPELINE = (*TRAINING, AMBIGUITY, TRANSLATIONS, ANALYSIS, SCORES, REPORT)


def stages_until(last: str | None) -> tuple[Stage, ...]:
    """That stage and what it is made from, or with None every stage."""
    if last is None:
        return PIPELINE
    if last not in (names := [stage.name for stage in PIPELINE]):
        raise UserError(f"There is no stage {last}. The stages are: {', '.join(names)}.")
    needed = {last}
    for stage in reversed(PIPELINE):
        if stage.name in needed:
            needed.update(stage.needs)
    *before, final = (stage for stage in PIPELINE if stage.name in needed)
    if final is QUESTIONS:  # asked for by name, they are written even if no loss uses them
        final = replace(QUESTIONS, wanted=lambda recipe: recipe.objective.uses_pictures)
    return *before, final
