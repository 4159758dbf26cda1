"""A review of the sample: what the page shows, and what its keys do."""

from collections.abc import Callable, Sequence
from typing import Any

from camt.errors import UserError
from camt.questions.checks import MAX_ANSWER_CHARACTERS, MAX_QUESTION_CHARACTERS, fault_of_texts, one_line
from camt.questions.verdicts import Verdict, Verdicts, acceptance, pair_key, review_sample
from camt.schemas.rows import Pair


class Review:
    def __init__(self, tries: Sequence[Pair], verdicts: Verdicts, picture_url: Callable[[str], str]) -> None:
        self._verdicts, self._picture_url = verdicts, picture_url
        self._captions = {(pair.source, pair.picture_hash) for pair in tries}
        self._sample = {pair_key(pair): pair for pair in review_sample(pair for pair in tries if not pair.reason)}
        self._by_the_model = {pair_key(pair) for pair in tries if pair.verdict != "written"}
        self._saved = verdicts.saved()

    def unjudged(self) -> int:
        return sum(self._verdict_on(key) is None for key in self._sample)

    def standing(self) -> str:
        rate = acceptance([found.verdict for key, found in self._saved.items() if key in self._by_the_model])
        return f"{self.unjudged():,} of {len(self._sample):,} left" + (f"; {rate}" if rate else "")

    def pairs(self) -> list[dict[str, Any]]:
        shown = []
        for key, pair in self._sample.items():
            texts = found if (found := self._saved.get(key)) and found.verdict == "edit" else pair
            fields = {"caption": pair.source, "type": pair.type, "question": texts.question, "answer": texts.answer}
            shown.append({"key": key, "verdict": self._verdict_on(key), **fields})
        return shown

    def picture(self, key: str) -> str:
        return self._picture_url(self._sample[key].picture_hash)

    def judge(self, key: str, verdict: Any, question: str, answer: str) -> str:
        """`question` and `answer` are as the page shows them. Returns the verdict that was saved."""
        pair, question, answer = self._sample[key], one_line(question), one_line(answer)
        if verdict != "reject":
            verdict = "accept" if (question, answer) == (pair.question, pair.answer) else "edit"
        if verdict == "edit" and fault_of_texts(question, answer):
            raise UserError(
                f"Write a question of at most {MAX_QUESTION_CHARACTERS} characters, "
                f"and an answer of at most {MAX_ANSWER_CHARACTERS}."
            )
        edit = {"question": question, "answer": answer} if verdict == "edit" else {}
        made = Verdict(pair=key, source=pair.source, picture_hash=pair.picture_hash, verdict=verdict, **edit)
        self._verdicts.save(made)
        self._saved[key] = made
        return made.verdict

    def apply(self) -> str:
        return f"{self._verdicts.apply(self._captions):,} new verdicts applied. The next run of the recipe uses them."

    def _verdict_on(self, key: str) -> str | None:
        return found.verdict if (found := self._saved.get(key)) else self._sample[key].verdict
