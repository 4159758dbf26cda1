"""Asking an endpoint a request at a time, through its passing faults."""

import asyncio
import time
from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import openai

from camt.questions.endpoint import Endpoint, status_of
from camt.questions.requests import Deliver, Reply, Request
from camt.questions.throttle import Throttle, back_off, retry_after

TRIES = 16  # for one request: about four minutes
FIRST_TRIES = 7  # in all, for a server that has not yet answered: about ten seconds
MOST_SKIPPED = 3  # requests that the server always breaks on; more mean that it is broken
LONGEST_PAUSE = 600
GRACE = 5  # seconds for the replies that are on their way when the run stops


class Answer(NamedTuple):
    status: int  # 503 too where nothing came
    body: Any
    wait: float | None = None


def ask_directly(endpoint: Endpoint, requests: Mapping[str, Request], deliver: Deliver) -> None:
    if requests:
        asyncio.run(_Asking(endpoint, deliver).all(requests))


class _Asking:
    def __init__(self, endpoint: Endpoint, deliver: Deliver) -> None:
        self._endpoint, self._deliver = endpoint, deliver
        self._client = openai.AsyncOpenAI(**endpoint.connection, max_retries=0)
        self._throttle = Throttle(endpoint.settings.concurrency)
        self._answered = self._first_failures = self._skipped = 0
        self._failure: BaseException | None = None

    async def all(self, requests: Mapping[str, Request]) -> None:
        waiting = iter(requests.items())

        async def work() -> None:
            for key, request in waiting:
                await self._ask(key, request)
                if self._failure:
                    raise self._failure

        # More workers than slots, so that one that is backing off leaves its slot in use.
        workers = {asyncio.create_task(work()) for _ in range(4 * self._endpoint.settings.concurrency)}
        try:
            running = workers
            while running:
                done, running = await asyncio.wait(running, timeout=0.5, return_when=asyncio.FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                self._deliver({})
        except BaseException as error:
            self._failure, deadline = self._failure or error, time.monotonic() + GRACE
            while self._throttle.in_flight and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
            raise
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await self._client.close()

    async def _ask(self, key: str, request: Request) -> None:
        for tries in count(1):
            while not self._endpoint.budget.hold(key, request):
                await asyncio.sleep(0.05)
            async with self._throttle.slot() as started:
                if self._failure:
                    return
                try:
                    answer = await self._post(request)
                    reply = self._endpoint.read(answer.status, answer.body, self._endpoint.budget.expected(request))
                    if reply := reply or self._after_a_fault(answer, tries, started):
                        self._answered += 1
                        self._throttle.widen()
                        self._endpoint.budget.release(key)
                        return self._deliver({key: reply})
                except Exception as error:  # noted before the slot is free, so that nothing more is sent
                    self._failure = self._failure or error
                    raise
            self._endpoint.budget.release(key)
            await asyncio.sleep(back_off(tries) if answer.wait is None else 0)

    async def _post(self, request: Request) -> Answer:
        body = await asyncio.to_thread(self._endpoint.body, request)
        try:
            answer = await self._client.post("/chat/completions", body=body, cast_to=object)
            return Answer(status_of(200, answer), answer)
        except openai.APIStatusError as error:
            return Answer(error.status_code, error.body, retry_after(error.response.headers))
        except (openai.APIConnectionError, ValueError) as error:  # or half of a JSON object
            if isinstance(error, ValueError) or type(error.__cause__).__name__ == "ReadTimeout":
                self._endpoint.budget.lose(request)
            return Answer(503, str(error))

    def _after_a_fault(self, answer: Answer, tries: int, started: float) -> Reply | None:
        """None to try again."""
        self._throttle.pause(answer.wait or 0)
        if answer.status == 429:
            self._throttle.narrow(started)
        elif not self._answered and not (self._endpoint.budget.uses and answer.status == 500):
            self._first_failures += 1
            self._throttle.pause(back_off(self._first_failures))
        if tries >= TRIES and answer.status == 500 and self._skipped < MOST_SKIPPED:
            self._skipped += 1
            return Reply(None)
        if tries >= TRIES or self._first_failures >= FIRST_TRIES or (answer.wait or 0) > LONGEST_PAUSE:
            advice = "keeps failing. Check questions.base_url, or run again later"
            raise self._endpoint.failure(advice, answer.body, passing=True)
        return None
