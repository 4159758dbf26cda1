"""What requests cost, and the budget."""

import math
from typing import NamedTuple

from camt.errors import UserError
from camt.questions.prompts import Style
from camt.questions.requests import Request, Use
from camt.schemas.recipe import LOOPBACK, Questions

MAX_OUTPUT_TOKENS = 512
USUAL_OUTPUT_TOKENS = 30
FRAMING_TOKENS = 60  # the schema, and the marks around the messages


class Tariff(NamedTuple):
    input_price: float  # dollars for a million tokens
    output_price: float
    picture_tokens: int  # at low detail
    tile_tokens: int  # more at high detail, for each square of 512 pixels

    def cost(self, use: Use) -> float:
        dollars = (use.input_tokens * self.input_price + use.output_tokens * self.output_price) / 1e6
        return dollars / 2 if use.batched else dollars


def tariff_of(settings: Questions) -> Tariff:
    """An unknown model is free on this machine. Elsewhere it is taken to cost what gpt-4o does."""
    if not settings.base_url:
        return Tariff(0, 0, 0, 0)
    if str(settings.model).rpartition("/")[2] in ("gpt-4o-mini", "gpt-4o-mini-2024-07-18"):
        tariff = Tariff(0.15, 0.6, 2833, 5667)
    else:
        tariff = Tariff(0, 0, 85, 170) if settings.host in LOOPBACK else Tariff(2.5, 10, 85, 170)
    return tariff._replace(**settings.model_dump(include={"input_price", "output_price"}, exclude_none=True))


class Budget:
    """A request's worst case is held back while it is under way, so that its reply cannot pass the limit."""

    def __init__(self, settings: Questions, style: Style) -> None:
        self.tariff, self.uses = tariff_of(settings), list[Use]()
        self.spent = self._total_held = 0.0
        self._settings, self._held = settings, dict[str, float]()
        tiles = min(8, math.ceil(settings.picture_pixels / 512) ** 2) if settings.detail == "high" else 0
        picture = self.tariff.picture_tokens + tiles * self.tariff.tile_tokens if style.sees_picture else 0
        self._fixed = FRAMING_TOKENS + picture + sum(len(message["content"]) for message in style.opening()) // 4
        self._largest = 0

    def expected(self, request: Request) -> Use:
        return Use(self._fixed + len(request.message.encode()) // 4, USUAL_OUTPUT_TOKENS, self._settings.batch)

    def charge(self, use: Use) -> None:
        self.uses.append(use)
        self.spent += self.tariff.cost(use)
        self._largest = max(self._largest, use.input_tokens)

    def lose(self, request: Request) -> None:
        """A reply that was late or broken may have been billed."""
        self.spent += self.tariff.cost(self.expected(request))

    def hold(self, key: str, request: Request) -> bool:
        """False if there is no room until others are released. Raises if there will be none."""
        most = max(self._largest, self.expected(request).input_tokens)
        worst = self.tariff.cost(Use(most, MAX_OUTPUT_TOKENS, self._settings.batch))
        if not worst or self.spent + self._total_held + worst <= self._settings.budget:
            self._total_held += worst
            self._held[key] = worst
            return True
        if self._held:
            return False
        raise UserError(
            f"The budget of ${self._settings.budget:g} is used up: {len(self.uses):,} replies cost ${self.spent:.4f}, "
            f"at ${self.tariff.input_price:g} and ${self.tariff.output_price:g} for a million input and output tokens. "
            "They are kept. Raise questions.budget to go on; `camt plan` says what the rest costs."
        )

    def release(self, key: str) -> None:
        self._total_held -= self._held.pop(key, 0.0)
