"""A test split, and how anyone's translations of it are scored."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from camt.evaluation.metrics import Lines, bleu_of, compare, score_all
from camt.evaluation.probes import Slots, probe_accuracy
from camt.schemas.recipe import Condition, Evaluation
from camt.schemas.results import Comparison, Score, SplitScores, Subset

UNSEEN, PICTURED, AMBIGUOUS = "unseen", "with a picture", "ambiguous"
LENGTHS = {"up to 10 words": range(11), "11 to 20 words": range(11, 21), "over 20 words": range(21, 10**6)}
SWEEP = range(0, 101, 20)  # percent of wrong pictures


@dataclass(frozen=True)
class HeldOut:
    references: Lines
    settings: Evaluation
    target: str
    lowercase: bool
    probes: Mapping[str, list[Slots]]  # by metric
    marked: Mapping[str, list[int]]  # the rows that are UNSEEN, PICTURED or AMBIGUOUS
    source_words: Sequence[int]

    @property
    def rows(self) -> list[int]:
        return list(range(len(self.source_words)))

    @property
    def subsets(self) -> dict[str, list[int]]:
        """Those that are neither empty nor the whole."""
        return {name: rows for name, rows in self.marked.items() if 0 < len(rows) < len(self.source_words)}

    @property
    def telling(self) -> list[int]:
        """The rows that can show whether the picture helps."""
        return sorted(set(self.marked[PICTURED]) & set(self.marked[UNSEEN]))

    def score(self, hypotheses: Lines, rows: Sequence[int]) -> dict[str, Score]:
        chosen = hypotheses.only(rows)
        scores = score_all(chosen, self.references.only(rows), self.settings, self.target, self.lowercase)
        for name, keys in self.probes.items():
            if found := probe_accuracy(chosen.tokenised, [keys[row] for row in rows]):
                scores[name] = found
        return scores

    def bleu(self, hypotheses: Lines, rows: Sequence[int]) -> float:
        return bleu_of(hypotheses.only(rows), self.references.only(rows), self.target, self.lowercase)

    def compare(self, system: Lines, rival: Lines, rows: Sequence[int]) -> Comparison:
        return compare(system.only(rows), rival.only(rows), self.references.only(rows), self.target, self.lowercase)

    def score_conditions(self, hypotheses: Mapping[Condition, Lines]) -> SplitScores:
        def on(rows: Sequence[int]) -> dict[Condition, dict[str, Score]]:
            return {condition: self.score(lines, rows) for condition, lines in hypotheses.items()}

        lengths = {name: [row for row in self.rows if self.source_words[row] in span] for name, span in LENGTHS.items()}
        by_length = {
            name: Subset(
                rows=len(rows),
                conditions={c: {"bleu": Score(value=self.bleu(h, rows), signature="")} for c, h in hypotheses.items()},
            )
            for name, rows in lengths.items()
            if rows
        }
        right = hypotheses.get("right") if self.telling else None
        return SplitScores(
            rows=len(self.rows),
            rows_with_picture=len(self.marked[PICTURED]),
            conditions=on(self.rows),
            subsets={name: Subset(rows=len(rows), conditions=on(rows)) for name, rows in self.subsets.items()},
            by_length=by_length,
            right_against={
                c: self.compare(right, h, self.telling) for c, h in hypotheses.items() if right and c != "right"
            },
            sweep=self._sweep(hypotheses["right"], hypotheses["shuffled"]) if "shuffled" in hypotheses else {},
        )

    def _sweep(self, right: Lines, shuffled: Lines) -> dict[int, float]:
        """A sentence's translation depends on its own picture alone, so mixing two conditions gives every share."""
        rows = random.Random(0).sample(self.marked[PICTURED], len(self.marked[PICTURED]))
        references, sweep = self.references.only(rows), {}
        for percent in SWEEP:
            wrong = round(percent * len(rows) / 100)
            mixed = Lines.joined([shuffled.only(rows[:wrong]), right.only(rows[wrong:])])
            sweep[percent] = bleu_of(mixed, references, self.target, self.lowercase)
        return sweep


def pooled(
    splits: Mapping[str, HeldOut], hypotheses: Mapping[str, Mapping[Condition, Lines]]
) -> dict[Condition, Comparison]:
    """One test over all splits, since the best of several would find a gain by chance."""
    telling = {split: held for split, held in splits.items() if held.telling and "right" in hypotheses[split]}
    comparisons: dict[Condition, Comparison] = {}
    for rival in ("shuffled", "none", "text-only"):
        if having := {split: held for split, held in telling.items() if rival in hypotheses[split]}:
            right, other = (
                Lines.joined([hypotheses[s][c].only(h.telling) for s, h in having.items()]) for c in ("right", rival)
            )
            references = Lines.joined([held.references.only(held.telling) for held in having.values()])
            first = next(iter(having.values()))
            comparisons[rival] = compare(right, other, references, first.target, first.lowercase)
    return comparisons
