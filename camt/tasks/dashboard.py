"""Telling the dashboard things without ever holding up the work, even if its server is gone."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import cast
from uuid import UUID

from prefect.artifacts import create_progress_artifact, update_progress_artifact

UPDATE_SECONDS = 2.0
FLUSH_SECONDS = 10.0


class Dashboard:
    def __init__(self) -> None:
        self._calls: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._sender.start()

    @property
    def idle(self) -> bool:
        return self._calls.empty()

    def tell(self, call: Callable[[], object]) -> None:
        """It runs in the caller's context, which is how an artifact finds its task."""
        self._calls.put(partial(copy_context().run, call))

    def close(self, seconds: float = FLUSH_SECONDS) -> None:
        self._calls.put(None)
        self._sender.join(seconds)

    def _send(self) -> None:
        while call := self._calls.get():
            with suppress(Exception):
                call()


class ProgressBar:
    """A stage's bar, which appears once the stage has taken a while. Any thread may move it."""

    def __init__(self, dashboard: Dashboard, stage: str) -> None:
        self._dashboard, self._stage, self._context = dashboard, stage, copy_context()
        self._id: UUID | None = None
        self._due, self._shown = time.monotonic() + UPDATE_SECONDS, False

    def __call__(self, activity: str, done: int, total: int) -> None:
        finished = activity in ("built", "reused")
        if self._shown if finished else time.monotonic() >= self._due and self._dashboard.idle:
            self._due, self._shown = time.monotonic() + UPDATE_SECONDS, True
            text = f"{self._stage}: {activity}" + (f" {done:,} of {total:,}" if total > 1 else "")
            self._dashboard.tell(partial(self._context.run, self._draw, 100 * done / total, text))

    def _draw(self, percent: float, text: str) -> None:
        if self._id:
            update_progress_artifact(self._id, percent, text)
        else:
            self._id = cast(UUID, create_progress_artifact(percent, description=text))
