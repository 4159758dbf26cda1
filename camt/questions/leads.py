"""What in a caption a small model can ask well about, and the phrases that could answer a question."""

import re
from collections.abc import Collection
from typing import NamedTuple

from camt.questions.checks import NUMBERS, SMALL_WORDS
from camt.questions.requests import Request
from camt.storage.files import lot

ANSWER_WORDS = 4
ARTICLES = ("a", "an", "the")
LINKS = {
    "with", "by", "for", "from", "into", "onto", "near", "over", "under", "behind", "through", "while", "as", "that",
    "who", "or", "they", "it", "has", "wearing",
}  # fmt: skip
COLOUR = r"(?:red|blue|green|yellow|black|white|brown|pink|purple|orange|gr[ae]y|tan|gold|silver)"
PERSON = (
    r"(?:(?:wo)?m[ae]n|(?:boy|girl|guy|kid|person|worker|player|male|female|toddler|teenager|adult|skier|surfer"
    r"|climber|rider|musician)s?|child(?:ren)?|people|lad(?:y|ies)|bab(?:y|ies))"
)
PATTERNS = {  # for each type, how its question opens, and its answers in a caption
    "Color": ("What color", rf"\b({COLOUR}(?:(?:, | and |, and ){COLOUR})*) (?!and )\w"),
    "Number": ("How many", rf"^({'|'.join(NUMBERS[2:])}) "),
    "Character": ("Who", rf"^((?:(?!and |with )[\w-]+ ){{0,4}}?{PERSON}) (?!and (?:an? |\w+ )?{PERSON})"),
}


class Lead(NamedTuple):
    type: str
    opening: str
    answers: list[str]


def lead_for(request: Request, types: Collection[str]) -> Lead | None:
    """Each round takes the next, from one chosen by hash. Then the model is left to itself."""
    leads = [
        Lead(kind, opening, [answer[0].upper() + answer[1:] for answer in answers])
        for kind, (opening, pattern) in PATTERNS.items()
        if kind in types and (answers := re.findall(pattern, request.caption, re.IGNORECASE))
    ]
    first = int(lot(request.caption) * len(leads))
    return leads[(first + request.round - 1) % len(leads)] if request.round <= len(leads) else None


def phrases(caption: str, question: str) -> list[str]:
    """Runs of a few words that are not in the question, with no small word but an article in front."""
    barred = SMALL_WORDS | LINKS | set(re.findall(r"\w[\w-]*", question.lower()))
    words, spans = [*re.findall(r"\w[\w'-]*|[^\w\s]", caption), "."], []
    for start, first in enumerate(words):
        body = start + (first.lower() in ARTICLES)
        for end in range(body, body + ANSWER_WORDS):
            if words[end].lower().removesuffix("'s") in barred or not words[end][0].isalnum():
                break
            if _ends_a_phrase(words[end], words[end + 1].lower()):
                span = " ".join(words[start : end + 1])
                spans.append(span[0].upper() + span[1:])
    return spans or ["Unknown"]


def _ends_a_phrase(word: str, following: str) -> bool:
    """`A young` is no answer. A word that seems to be followed by a verb may be."""
    plural = word.lower().endswith(("s", "men", "people", "children"))
    return plural or following in SMALL_WORDS | LINKS or following.endswith(("ing", "s")) or not following[0].isalnum()
