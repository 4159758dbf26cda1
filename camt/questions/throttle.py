"""How many requests are in flight, and how long to wait after a failure."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime

FIRST_WAIT, LONGEST_WAIT = 0.25, 30.0


class Throttle:
    """As TCP does it: from one request, so that a bad key costs one; up with each success, and halved by a 429."""

    def __init__(self, most: int) -> None:
        self.limit, self._most = 1.0, most
        self.in_flight = 0
        self._cut_at = self._resume_at = 0.0
        self._changed = asyncio.Condition()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[float]:
        """Yields when the request starts."""
        async with self._changed:
            while (pause := self._resume_at - time.monotonic()) > 0 or self.in_flight >= int(self.limit):
                await (asyncio.sleep(pause) if pause > 0 else self._changed.wait())
            self.in_flight += 1
        try:
            yield time.monotonic()
        finally:
            self.in_flight -= 1
            async with self._changed:
                self._changed.notify(max(0, int(self.limit) - self.in_flight))

    def widen(self) -> None:
        self.limit = min(self._most, self.limit + (1 / self.limit if self._cut_at else 1))

    def narrow(self, started: float) -> None:
        if started >= self._cut_at:  # requests that were already in flight tell of the same excess
            self.limit, self._cut_at = max(1.0, self.limit / 2), time.monotonic()

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)


def back_off(failures: int) -> float:
    return min(LONGEST_WAIT, FIRST_WAIT * 2 ** (failures - 1)) * random.uniform(0.5, 1)


def retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
