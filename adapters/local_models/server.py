"""The loopback HTTP server. Models load on first use and stay loaded."""

import hmac
import json
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from . import store
from .chat import Chat
from .encoder import Encoder
from .errors import Refused
from .schema import ChatRequest, ClassifyRequest, EmbedRequest, PairsRequest

_MAX_BODY = 16 << 20


def serve(folder: Path, port: int) -> None:
    if not (key := os.environ.get("HINDGATE_MODELS_KEY")):
        raise Refused("Set HINDGATE_MODELS_KEY to the key that clients must send.")
    with Server(folder, port, key) as server, suppress(KeyboardInterrupt):
        server.serve_forever(poll_interval=60)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path, port: int, key: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.authorization = f"Bearer {key}".encode()
        self._chat = cache(lambda name: Chat(store.load(folder, name, "chat")))
        self._encoder = cache(lambda name, task: Encoder(store.load(folder, name, task)))
        self._cores = threading.Lock()  # One inference already uses them all.
        self.routes: dict[str, Callable[[bytes], dict[str, Any]]] = {
            "GET /health": lambda _: {"status": "ok"},
            "POST /v1/chat/completions": self._complete,
            "POST /classify": partial(self._encode, ClassifyRequest, "classify"),
            "POST /embed": partial(self._encode, EmbedRequest, "embed"),
            "POST /extract": partial(self._encode, PairsRequest, "extract"),
        }

    def _complete(self, body: bytes) -> dict[str, Any]:
        request = ChatRequest.model_validate_json(body)
        with self._cores:
            return self._chat(request.model).complete(request)

    def _encode(self, kind: type[BaseModel], task: str, body: bytes) -> dict[str, Any]:
        """Run the encoder's method for the task. Its arguments are the request's other fields."""
        arguments = dict(kind.model_validate_json(body))
        with self._cores:
            model = self._encoder(arguments.pop("model"), task)
            return {"version": model.version, "results": getattr(model, task)(**arguments)}


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            self._send(200, self._answer())
        except Refused as error:
            self.send_error(error.status, str(error))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors()[:3])
            self.send_error(400, "; ".join(problems))
        except Exception as error:
            traceback.print_exc()
            self.send_error(500, f"The model server failed: {error}")

    do_POST = do_GET

    def _answer(self) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY:
            raise Refused(f"Send a Content-Length of at most {_MAX_BODY} bytes.", 413)
        body = self.rfile.read(int(length))  # Left unread, it would reset the connection under a 401.
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), self.server.authorization):
            raise Refused("Send the server's HINDGATE_MODELS_KEY as a bearer token.", 401)
        route = self.server.routes.get(f"{self.command} {self.path}")
        if route is None:
            raise Refused(f"No such endpoint; use {', '.join(self.server.routes)}.", 404)
        return route(body)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send(code, {"error": {"message": message}})

    def _send(self, status: int, payload: dict[str, Any]) -> None:
        body = json.dumps(payload).encode()
        with suppress(ConnectionError):  # The client stopped waiting.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
