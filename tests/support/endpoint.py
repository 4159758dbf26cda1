"""Loopback servers."""

import json
import random
import threading
import time
from contextlib import contextmanager
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai.types import Batch
from openai.types.chat import ChatCompletion


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """A client that gave up, or was killed."""


@contextmanager
def serving(handler):
    server = _Server(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def message_of(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def caption_of(body):
    return message_of(body).rpartition("Caption: ")[2]


def completion(content, finish_reason="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = {"prompt_tokens": 3000, "completion_tokens": 25, "total_tokens": 3025}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
    ChatCompletion.model_validate(body)
    return 200, body


def error(status, message, code=None, **headers):
    return (
        status,
        {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}},
        headers,
    )


def about_the_caption(body, **extra):
    """Each round quotes more of the caption. The first reply to every third caption is off the subject."""
    caption = caption_of(body)
    *words, answer = caption.split()
    question = f"Is there {' '.join(words[: 6 + 3 * body['seed']])}{'?' * body['seed']}"
    if body["seed"] == 1 and len(caption) % 3 == 0:
        question = "Which tax form is due in April?"
    kind = body["response_format"]["json_schema"]["schema"]["properties"]["type"]["enum"][0]
    return completion(json.dumps({"type": kind, "question": question, "answer": answer, **extra}))


def flaky(respond, share, hang):
    """Fails that share of requests with a 429, a 5xx, `hang` seconds of silence or a dropped connection."""
    rng = random.Random(0)

    def respond_or_fail(body):
        match rng.randrange(4) if rng.random() < share else None:
            case 0:
                return error(429, "Rate limit reached", "rate_limit_exceeded", **{"retry-after-ms": "2"})
            case 1:
                return error(rng.choice([500, 502, 503]), "The server had an error")
            case 2:
                return time.sleep(hang)
            case 3:
                return None
        return respond(body)

    return respond_or_fail


class _OpenAI(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data, server = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server
        server.authorization = self.headers["Authorization"]
        match self.command, self.path.partition("?")[0].strip("/").split("/"):
            case "POST", ["chat", "completions"]:
                server.requests.append(body := json.loads(data))
                response = server.respond(body)
            case "POST", ["files"]:
                form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + data)
                parts = {
                    p.get_param("name", header="content-disposition"): p.get_payload(decode=True) for p in form.walk()
                }
                assert parts["purpose"] == b"batch"
                response = 200, {"id": server.batch_api.keep(parts["file"])}
            case "GET", ["files", name, "content"]:
                response = 200, server.batch_api.files[name]
            case "DELETE", ["files", name]:
                server.batch_api.deleted.add(name)
                response = 200, {"id": name, "object": "file", "deleted": True}
            case "POST", ["batches"]:
                response = server.batch_api.create(**json.loads(data))
            case "GET", ["batches"]:
                response = 200, {"object": "list", "data": server.batch_api.batches[::-1], "has_more": False}
            case "GET", ["batches", name]:
                response = 200, server.batch_api.advance(server.batch_api.batches[int(name)])
            case _:
                response = error(404, "Unknown route")
        self._send(*response) if response else setattr(self, "close_connection", True)

    do_GET = do_DELETE = do_POST

    def _send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class BatchApi:
    """A batch takes a step each time it is looked at. Every state is checked against the client's own type."""

    def __init__(self, server):
        self.server, self.files, self.batches, self.deleted = server, {}, [], set()
        self.endings = []  # (status, requests finished) for the next batches; the rest complete
        self.queue_limit, self.held, self.drop_next_confirmation = 10**9, False, False

    def keep(self, data):
        self.files[name := f"file-{len(self.files)}"] = data
        return name

    def lines(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def create(self, **fields):
        batch = {"id": str(len(self.batches)), "object": "batch", "created_at": 0, "status": "validating", **fields}
        assert {(line["method"], line["url"]) for line in self.lines(batch)} == {("POST", batch["endpoint"])}
        self.batches.append(batch)
        dropped, self.drop_next_confirmation = self.drop_next_confirmation, False
        return None if dropped else (200, batch)

    def advance(self, batch):
        if batch["status"] == "validating":
            queued = sum(len(self.lines(other)) for other in self.batches if other["status"] == "in_progress")
            batch["status"] = "in_progress"
            if queued + len(self.lines(batch)) > self.queue_limit:
                full = {"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}
                batch |= {"status": "failed", "errors": {"object": "list", "data": [full]}}
        elif batch["status"] == "in_progress" and not self.held:
            batch["status"], finished = self.endings.pop(0) if self.endings else ("completed", 10**9)
            results = {"output_file_id": [], "error_file_id": []}
            for number, line in enumerate(self.lines(batch)[::-1]):
                result = {"custom_id": line["custom_id"], "response": None, "error": {"code": "batch_expired"}}
                status = None
                if number < finished:
                    self.server.requests.append(line["body"])
                    status, body, *_ = self.server.respond(line["body"])
                    result |= {"response": {"status_code": status, "body": body}, "error": None}
                results["output_file_id" if status == 200 else "error_file_id"].append(json.dumps(result))
            batch |= {name: self.keep("\n".join(lines).encode()) for name, lines in results.items() if lines}
        Batch.model_validate(batch)
        return batch


@contextmanager
def endpoint_server():
    """Chat completions that record each request, and the Batch API. Set `respond` to cause a fault."""
    with serving(_OpenAI) as server:
        server.requests, server.respond, server.batch_api = [], about_the_caption, BatchApi(server)
        yield server
