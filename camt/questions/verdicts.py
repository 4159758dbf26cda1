"""Reviewers' verdicts. Each belongs to one exact pair, is saved at once, and counts once it is applied."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from camt.schemas.manifest import Record
from camt.schemas.rows import Pair
from camt.storage.files import digest, lot
from camt.storage.items import ItemCache
from camt.storage.store import Store

SAMPLE = 0.2


class Verdict(Record):
    pair: str  # pair_key
    source: str
    picture_hash: str
    verdict: Literal["accept", "reject", "edit"]
    question: str = ""  # as edited
    answer: str = ""


def pair_key(pair: Pair) -> str:
    return digest([pair.source, pair.picture_hash, pair.question, pair.answer])


def review_sample(pairs: Iterable[Pair]) -> list[Pair]:
    """Whether a caption is in it depends on that caption alone. A random order lets a reviewer stop early."""
    lots = [(lot("review", pair.source, pair.picture_hash), pair) for pair in pairs]
    return [pair for drawn, pair in sorted(lots, key=lambda item: item[0]) if drawn < SAMPLE]


class Verdicts:
    def __init__(self, store: Store) -> None:
        self._saved, self._applied = ItemCache(store, "verdicts"), ItemCache(store, "verdicts-applied")

    def save(self, verdict: Verdict) -> None:
        self._saved.put({verdict.pair: verdict.model_dump_json().encode()})

    def saved(self) -> dict[str, Verdict]:
        return _by_pair(self._saved)

    def applied(self) -> dict[str, Verdict]:
        return _by_pair(self._applied)

    def apply(self, captions: Collection[tuple[str, str]]) -> int:
        """Those on these (source, picture hash). Returns how many are new."""
        applied = self.applied()
        new = [v for key, v in self.saved().items() if (v.source, v.picture_hash) in captions and applied.get(key) != v]
        self._applied.put({verdict.pair: verdict.model_dump_json().encode() for verdict in new})
        return len(new)


def _by_pair(cache: ItemCache) -> dict[str, Verdict]:
    return {verdict.pair: verdict for verdict in map(Verdict.model_validate_json, cache.values())}


def overrule(pair: Pair, verdicts: Mapping[str, Verdict]) -> list[Pair]:
    """The pair as a reviewer left it, whatever the filters say, then each edit of it."""
    chain: dict[str, Pair] = {}
    while verdicts and (key := pair_key(pair)) not in chain and (found := verdicts.get(key)):
        if found.verdict != "edit":
            reason = "reviewer" if found.verdict == "reject" else None
            pair = pair._replace(reason=reason, verdict=found.verdict if reason or not chain else "written")
            break
        chain[key] = pair._replace(reason="edited", verdict="written" if chain else "edit")
        pair = Pair(
            pair.source, pair.picture_hash, pair.round, pair.type, found.question, found.answer, verdict="written"
        )
    return [*chain.values(), pair]


class Acceptance(NamedTuple):
    judged: int
    rate: float  # percent, accepted as they were
    low: float  # Wilson's 95% interval
    high: float

    def __str__(self) -> str:
        return f"{self.rate:.1f}% of {self.judged:,} reviewed pairs accepted (95%: {self.low:.1f} to {self.high:.1f})"


def acceptance(verdicts: Sequence[str]) -> Acceptance | None:
    if not (count := len(verdicts)):
        return None
    rate, spread = verdicts.count("accept") / count, 1.96**2 / count
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    low, high = (round(100 * (rate + spread / 2 + side) / (1 + spread), 1) for side in (-half, half))
    return Acceptance(count, round(100 * rate, 1), low + 0.0, high)


def acceptance_of(tries: Iterable[Pair]) -> Acceptance | None:
    """A pair that the model wrote twice was judged once."""
    judged = {pair_key(pair): pair.verdict for pair in tries if pair.verdict and pair.verdict != "written"}
    return acceptance(list(judged.values()))
