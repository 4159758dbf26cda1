"""Whether the picture helped, in plain words."""

from collections.abc import Mapping

from camt.schemas.recipe import Condition, Objective
from camt.schemas.results import FEWEST_ROWS, Comparison, PictureVerdict

RIVALS: dict[Condition, str] = {
    "none": "no picture",
    "shuffled": "shuffled pictures",
    "text-only": "the text-only model",
}


def judge(right_against: Mapping[Condition, Comparison], objective: Objective) -> PictureVerdict:
    """It takes a significant gain over every rival. One that any picture would give is not the picture's doing."""
    if not objective.mmt:
        return PictureVerdict(helped=False, text="The picture did not help: this model translates from the text alone.")
    if (rows := right_against["none"].rows if right_against else 0) < FEWEST_ROWS:
        return PictureVerdict(
            helped=None, text=f"Whether the picture helped is not known. Only {rows} unseen test rows have one."
        )
    gains = ", ".join(
        f"{right_against[name]} against {rival}" for name, rival in RIVALS.items() if name in right_against
    )
    evidence = f"On {rows:,} unseen test rows with a picture, BLEU changes by {gains}."
    if not all(found.better for found in right_against.values()):
        shuffled = right_against.get("shuffled")
        looks = " So the model looks at the picture, but gains nothing sure." if shuffled and shuffled.better else ""
        return PictureVerdict(helped=False, text=f"The picture did not help measurably. {evidence}{looks}")
    if not objective.nmt and "text-only" not in right_against:
        unfair = "But this model never learnt to do without one. Set evaluation.baseline to a text-only model."
        return PictureVerdict(helped=None, text=f"Whether the picture helped is not known. {evidence} {unfair}")
    alone = "" if "text-only" in right_against else " No text-only model was compared."
    return PictureVerdict(helped=True, text=f"The picture helped. {evidence}{alone}")
