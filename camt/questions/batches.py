"""OpenAI's Batch API. A batch is noted in the store before it is submitted, so a restart finds it."""

import io
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Final

import openai
from openai.types import Batch

from camt.questions.endpoint import Endpoint
from camt.questions.requests import Deliver, Reply, Request
from camt.storage.files import digest
from camt.storage.items import ItemCache

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000  # in a file
FIRST_POLL, LONGEST_POLL = 1.0, 60.0
FRUITLESS = 3  # submissions in a row that bring no reply
ROUTE: Final = "/v1/chat/completions"


class Batches:
    def __init__(self, endpoint: Endpoint, notes: ItemCache, requests: Mapping[str, Request], deliver: Deliver) -> None:
        self.unanswered = dict(requests)
        self._endpoint, self._notes, self._deliver = endpoint, notes, deliver
        self._name = digest([str(endpoint.settings.base_url).rstrip("/"), endpoint.settings.model])
        # Each input file under way, with its batch once that is known.
        self._files: dict[str, str | None] = json.loads(notes.get([self._name]).get(self._name, b"{}"))
        self._queue_was_full = False

    def ask(self) -> None:
        room, fruitless = len(self.unanswered), 0
        while before := len(self.unanswered):
            self._queue_was_full, submitted = False, 0
            with self._connected() as client:
                for lines in self._input_files(room):
                    self._submit(client, lines)
                    submitted += len(lines)
            self.collect()
            for key in self.unanswered:
                self._endpoint.budget.release(key)
            answered = before - len(self.unanswered)
            if self._queue_was_full and submitted > 1:  # the account's limit is not known until it is met
                room = answered or submitted // 2
            elif (fruitless := 0 if answered else fruitless + 1) == FRUITLESS:
                said = "its queue is full" if self._queue_was_full else "the requests failed or expired"
                raise self._endpoint.failure("finished no batch. Run again later", said, passing=True)

    def collect(self) -> None:
        """Waits for every batch under way, an earlier run's too, and keeps what it finished."""
        pause = FIRST_POLL
        while self._files:
            with self._connected() as client:
                for file in list(self._files):
                    batch = self._batch_of(client, file)
                    if batch is None or batch.status in ("completed", "expired", "cancelled", "failed"):
                        self._close(client, file, batch)
            due, pause = time.monotonic() + pause, min(LONGEST_POLL, 1.5 * pause)
            while self._files and time.monotonic() < due:
                self._deliver({})
                time.sleep(min(0.5, FIRST_POLL))

    def _input_files(self, room: int) -> Iterator[list[bytes]]:
        lines, size = list[bytes](), 0
        for key, request in islice(self.unanswered.items(), room):
            if not self._endpoint.budget.hold(key, request):
                break
            self._deliver({})
            entry = {"custom_id": key, "method": "POST", "url": ROUTE, "body": self._endpoint.body(request)}
            line = f"{json.dumps(entry)}\n".encode()
            if len(lines) == MOST_REQUESTS or size + len(line) > MOST_BYTES:
                yield lines
                lines, size = [], 0
            lines.append(line)
            size += len(line)
        yield lines

    def _submit(self, client: openai.OpenAI, lines: list[bytes]) -> None:
        file = client.files.create(file=("camt.jsonl", io.BytesIO(b"".join(lines))), purpose="batch").id
        self._note({**self._files, file: None})
        # Never retried: a call that seems to fail may have worked, and `collect` looks.
        try:
            batch = client.with_options(max_retries=0).batches.create(
                input_file_id=file, endpoint=ROUTE, completion_window="24h"
            )
        except (openai.APIConnectionError, openai.InternalServerError, openai.RateLimitError) as error:
            self._endpoint.diagnose(getattr(error, "status_code", 503), error.body or error.message)
        else:
            self._note({**self._files, file: batch.id})

    def _batch_of(self, client: openai.OpenAI, file: str) -> Batch | None:
        if known := self._files[file]:
            try:
                return client.batches.retrieve(known)
            except openai.NotFoundError as error:
                advice = f"does not show the batch {known} to this key. Use the key that submitted it"
                raise self._endpoint.failure(
                    f"{advice}, or give up every batch under way by deleting items/batches.sqlite", error.body
                ) from None
        time.sleep(FIRST_POLL)  # for a submission that is still on its way
        found = next((batch for batch in client.batches.list(limit=100) if batch.input_file_id == file), None)
        self._note({**self._files, file: found.id if found else None})
        return found

    def _close(self, client: openai.OpenAI, file: str, batch: Batch | None) -> None:
        results = []
        for name in filter(None, (batch.output_file_id, batch.error_file_id) if batch else ()):
            with suppress(openai.NotFoundError):  # results are kept for 30 days
                results += [json.loads(line) for line in client.files.content(name).content.splitlines() if line]
        responses = {result["custom_id"]: result["response"] for result in results if result.get("response")}
        self._keep({key: response for key, response in responses.items() if response["status_code"] == 200})
        self._note({other: known for other, known in self._files.items() if other != file})
        with suppress(openai.APIError):
            client.files.delete(file)
        # These may stop the stage, so they come once the batch is struck off.
        self._keep({key: response for key, response in responses.items() if response["status_code"] >= 400})
        errors = (batch and batch.errors and batch.errors.data) or []
        if any(error.code == "token_limit_exceeded" for error in errors):
            self._queue_was_full = True
        elif batch and batch.status in ("failed", "cancelled"):
            said = "; ".join(str(error.message) for error in errors) or batch.status
            raise self._endpoint.failure(f"ended the batch {batch.id}. Run again to submit the rest", said)

    def _keep(self, responses: Mapping[str, Mapping[str, object]]) -> None:
        replies: dict[str, Reply] = {}
        for key, response in responses.items():
            expected = self._endpoint.budget.expected(self.unanswered.get(key, Request("", None, 1)))
            status = int(str(response["status_code"]))
            if reply := self._endpoint.read(status, response["body"], expected._replace(batched=True)):
                replies[key] = reply
        self._deliver(replies)
        for key in replies:
            self.unanswered.pop(key, None)
            self._endpoint.budget.release(key)

    def _note(self, files: dict[str, str | None]) -> None:
        self._notes.put({self._name: json.dumps(files).encode()})
        self._files = files

    @contextmanager
    def _connected(self) -> Iterator[openai.OpenAI]:
        try:
            with openai.OpenAI(**self._endpoint.connection, max_retries=5) as client:
                yield client
        except openai.APIError as error:
            status = getattr(error, "status_code", 503)
            if status == 404:
                raise self._endpoint.failure("has no Batch API. Set questions.batch=false", error.body) from None
            if self._endpoint.diagnose(status, error.body or error.message):
                raise self._endpoint.failure("refuses the batch", error.body) from None
            advice = "keeps failing. Run again later; a submitted batch goes on"
            raise self._endpoint.failure(advice, error.message, passing=True) from None
