"""Serve the local models over HTTP on loopback. A model loads on first use and stays loaded."""

import hmac
import json
import os
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from . import store
from .chat import Chat
from .errors import Refused
from .loaded import LoadedModels
from .schema import ChatRequest, ClassifyRequest, EmbedRequest, ExtractRequest, MissingRequest

_MAX_BODY_BYTES = 16 << 20
_MAX_PROBLEMS_SHOWN = 3


def serve(cache_folder: Path, port: int) -> None:
    """Serve the cache's models until interrupted, to clients that send `HINDGATE_MODELS_KEY`."""
    key = os.environ.get("HINDGATE_MODELS_KEY")
    if not key:
        raise Refused("Set HINDGATE_MODELS_KEY to the key that clients must send.")
    with Server(cache_folder, port, key) as server, suppress(KeyboardInterrupt):
        server.serve_forever(poll_interval=60)


class Server(ThreadingHTTPServer):
    """The HTTP server of the models in a cache. It runs one model at a time.

    Attributes:
        authorization: The Authorization header that a client must send.
        routes: For each method and path, a function from a request's body to its JSON answer.
    """

    request_queue_size = 128

    def __init__(self, cache_folder: Path, port: int, key: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.authorization = f"Bearer {key}".encode()
        self._cache = cache_folder
        self._models = LoadedModels(cache_folder)
        self._inference_lock = threading.Lock()  # One inference already uses every core.
        self.routes: dict[str, Callable[[bytes], dict[str, Any]]] = {
            "GET /health": lambda _: {"status": "ok"},
            "POST /missing": self._list_missing,
            "POST /v1/chat/completions": self._complete_chat,
            "POST /classify": partial(self._run_encoder, ClassifyRequest, "classify"),
            "POST /embed": partial(self._run_encoder, EmbedRequest, "embed"),
            "POST /extract": partial(self._run_encoder, ExtractRequest, "extract"),
        }

    def _list_missing(self, body: bytes) -> dict[str, Any]:
        """Return, as `missing`, the public model to download for each named one that is not prepared."""
        sources = {name: store.source_of(name) for name in MissingRequest.model_validate_json(body).models}
        missing = {name: source.name for name, source in sources.items() if not source.folder(self._cache).is_dir()}
        return {"missing": missing}

    def _complete_chat(self, body: bytes) -> dict[str, Any]:
        """Return the chat completion for a request's JSON body, from the model that it names."""
        request = ChatRequest.model_validate_json(body)
        chat: Chat = self._models.get(request.model, "chat")
        with self._inference_lock:
            return chat.complete(request)

    def _run_encoder(self, request_type: type[BaseModel], task: str, body: bytes) -> dict[str, Any]:
        """Return the `version` and the `results` of the model that a request's JSON body names.

        `task` is the `Encoder` method to call. The request's other fields are its arguments.
        """
        arguments = dict(request_type.model_validate_json(body))
        encoder = self._models.get(arguments.pop("model"), task)
        run_task = getattr(encoder, task)
        with self._inference_lock:
            return {"version": encoder.version, "results": run_task(**arguments)}


class _Handler(BaseHTTPRequestHandler):
    """Answers one HTTP request to the model server, always in JSON."""

    server: Server
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """Send the answer to a GET or a POST, or the error that it led to."""
        try:
            self._send_json(200, self._answer_request())
        except Refused as error:
            self.send_error(error.status, str(error))
        except ValidationError as error:
            self.send_error(400, _describe_problems(error))
        except Exception as error:
            traceback.print_exc()
            self.send_error(500, f"The model server failed: {error}")

    do_POST = do_GET

    def _answer_request(self) -> dict[str, Any]:
        """Read the request, and return its route's answer.

        Raises `Refused` if the body is too long, the key is wrong or the route is unknown.
        """
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            raise Refused(f"Send a Content-Length of at most {_MAX_BODY_BYTES} bytes.", 413)
        # Read before the key is checked: a body left unread would reset the connection under a 401.
        body = self.rfile.read(int(length))
        authorization = self.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(authorization, self.server.authorization):
            raise Refused("Send the server's HINDGATE_MODELS_KEY as a bearer token.", 401)
        route = self.server.routes.get(f"{self.command} {self.path}")
        if route is None:
            raise Refused(f"No such endpoint; use {', '.join(self.server.routes)}.", 404)
        return route(body)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Send an error as OpenAI's JSON, in place of the base class's HTML page."""
        self._send_json(code, {"error": {"message": message}})

    def _send_json(self, status: int, payload: dict[str, Any]) -> None:
        """Send a JSON response, unless the client has stopped waiting."""
        body = json.dumps(payload).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)


def _describe_problems(error: ValidationError) -> str:
    """Return the first few problems of an invalid request, such as "model: Field required"."""
    descriptions = []
    for problem in error.errors()[:_MAX_PROBLEMS_SHOWN]:
        field = ".".join(map(str, problem["loc"])) or "body"
        descriptions.append(f"{field}: {problem['msg']}")
    return "; ".join(descriptions)
