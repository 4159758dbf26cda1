"""The review page, served on loopback. Its address holds a secret, so no other page or user can reach it."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from camt.errors import UserError
from camt.pages.rendering import render
from camt.questions.review import Review


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, review: Review, title: str, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.review, self.title, self.turn = review, title, threading.Lock()
        self.root = f"/{secrets.token_urlsafe(16)}/"
        self.url = f"http://127.0.0.1:{self.server_port}{self.root}"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer

    def do_GET(self) -> None:
        if self.path != self.server.root:
            return self.send_error(404)
        page = render("questions/review.html.j2", title=f"Review of {self.server.title}", nonce=secrets.token_hex(16))
        self._send(200, "text/html", page)

    def do_POST(self) -> None:
        if not self.path.startswith(self.server.root):
            return self.send_error(404)
        try:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, answer = 200, self._answer(self.path.removeprefix(self.server.root), asked)
        except UserError as error:
            status, answer = 400, {"error": str(error)}
        except (ValueError, KeyError, TypeError):
            status, answer = 400, {"error": "The page sent something that is not part of this review."}
        self._send(status, "application/json", json.dumps(answer))

    def _answer(self, action: str, asked: dict[str, Any]) -> dict[str, Any]:
        review = self.server.review
        if action == "picture":
            return {"url": review.picture(**asked)}
        with self.server.turn:
            if action == "pairs":
                return {"pairs": review.pairs(), "standing": review.standing()}
            if action == "judge":
                return {"verdict": review.judge(**asked), "standing": review.standing()}
            if action == "apply":
                return {"message": review.apply()}
        raise KeyError(action)

    def _send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass
