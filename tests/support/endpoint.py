"""Loopback servers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def caption_of(body):
    content = body["messages"][-1]["content"]
    return (content if isinstance(content, str) else content[0]["text"]).removeprefix("Caption: ")


def completion(content):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
    return 200, {"id": "1", "object": "chat.completion", "created": 0, "model": "loopback", "choices": [choice]}


def about_the_caption(body):
    """Each round quotes more of the caption. The first reply to every third caption is off the subject."""
    caption = caption_of(body)
    words = caption.split()
    question = f"Is there {' '.join(words[: 4 + 4 * body['seed']])}?"
    if body["seed"] == 1 and len(caption) % 3 == 0:
        question = "Which tax form is due in April?"
    kind = body["response_format"]["json_schema"]["schema"]["properties"]["type"]["enum"][0]
    return completion(json.dumps({"type": kind, "question": question, "answer": words[-1]}))


class _Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.authorization = self.headers["Authorization"]
        status, reply = self.server.respond(body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def endpoint_server():
    """Chat completions that record each request. Set `respond` to cause a fault."""
    with serving(_Completions) as server:
        server.requests, server.respond = [], about_the_caption
        yield server
