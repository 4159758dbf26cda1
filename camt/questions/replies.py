"""A model's raw replies, each stored as it comes and never asked for again."""

import json
from collections.abc import Callable, Mapping, Sequence

from camt.errors import UserError
from camt.progress import Progress
from camt.questions.checks import read_reply
from camt.questions.money import Budget
from camt.questions.prompts import Style
from camt.questions.requests import BackEnd, Reply, Request, Use
from camt.schemas.recipe import Questions
from camt.schemas.rows import Caption
from camt.storage.files import digest
from camt.storage.items import ItemCache

USE = ".use"  # ends the key of a reply's token counts
FIRST_REPLIES = 50


class Replies:
    def __init__(self, model: str, style: Style, settings: Questions, cache: ItemCache, progress: Progress) -> None:
        self.style, self.budget, self.asked = style, Budget(settings, style), 0
        sent = settings.model_dump(include={"picture_pixels", "detail"}, exclude_defaults=True)
        self._asker = digest([model, style, sent] if sent and style.sees_picture else [model, style])
        self._readable = False
        self._cache, self._progress, self._charged = cache, progress, set[str]()

    def request(self, caption: Caption, round_number: int, *feedback: str) -> Request:
        return Request(
            caption.source, caption.picture_hash if self.style.sees_picture else None, round_number, *feedback
        )

    def unanswered(self, captions: Sequence[Caption], round_number: int) -> list[Request]:
        """What was paid for the others is charged to the budget."""
        requests = {self._key(request): request for request in (self.request(c, round_number) for c in captions)}
        known = self._stored(list(requests))
        return [request for key, request in requests.items() if key not in known]

    def charge_stored(self, captions: Sequence[Caption], rounds: int) -> None:
        """So that the budget knows of later rounds' earlier replies before the first round spends."""
        for round_number in range(1, rounds + 1):
            self.unanswered(captions, round_number)

    def to(self, requests: Sequence[Request], open_back_end: Callable[[], BackEnd]) -> list[str]:
        keys = [self._key(request) for request in requests]
        by_key, known = dict(zip(keys, requests, strict=True)), self._stored(keys)
        self._readable |= any(map(_holds_a_pair, known.values()))
        activity = f"asking, round {requests[0].round}"

        def deliver(replies: Mapping[str, Reply]) -> None:
            items: dict[str, bytes] = {}
            for key, (text, use) in replies.items():
                if text is not None:
                    items |= {key: text.encode(errors="replace"), key + USE: json.dumps(use).encode()}
            self._cache.put(items)
            for key in [key for key in replies if key in by_key and key not in known]:  # a batch may hold others
                known[key] = items.get(key, b"")
                self._charge(key, replies[key].use)
                self.asked += 1
                self._readable = self._readable or _holds_a_pair(known[key])
            if replies and self.asked >= FIRST_REPLIES and not self._readable and requests[0].round == 1:
                raise UserError(
                    f"None of the first {self.asked:,} replies holds a pair in JSON, so the stage stops. "
                    "Check questions.model and the prompt. A model that reasons aloud is cut off before it answers."
                )
            self._progress(activity, len(known), len(by_key))

        if unanswered := {key: request for key, request in by_key.items() if key not in known}:
            deliver({})
            open_back_end()(unanswered, deliver)
        return [known[key].decode() for key in keys]

    def _key(self, request: Request) -> str:
        """Without the feedback, so that another threshold does not buy the same try again."""
        return digest([self._asker, request[:3]])

    def _stored(self, keys: list[str]) -> dict[str, bytes]:
        for key, use in self._cache.get(key + USE for key in keys if key not in self._charged).items():
            self._charge(key.removesuffix(USE), Use(*json.loads(use)))
        return self._cache.get(keys)

    def _charge(self, key: str, use: Use) -> None:
        self._charged.add(key)
        self.budget.charge(use)


def _holds_a_pair(reply: bytes) -> bool:
    return read_reply(Caption("", "", 0), 1, reply.decode()).reason is None
