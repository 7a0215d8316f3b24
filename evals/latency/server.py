"""A loopback server with OpenAI's chat API, which writes at a set pace and counts its tokens."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

CHARS_A_TOKEN = 4

Writer = Callable[[str, list[dict[str, Any]]], str]
"""Gives a model's text, from the model's name and the prompt's messages."""


@dataclass(frozen=True)
class Pace:
    """How fast every model of the server is. The size of a prompt makes no difference."""

    wait_seconds: float
    tokens_a_second: float

    def seconds_for(self, tokens: int) -> float:
        """Return how long after a request that many tokens have been written."""
        return self.wait_seconds + tokens / self.tokens_a_second


@dataclass
class ModelCall:
    """One request to the server. Its times are seconds since `ModelServer.begin`."""

    model: str
    prompt_tokens: int
    output_tokens: int
    started_s: float
    ended_s: float


def tokens_of(text: str) -> list[str]:
    """Return a text in tokens of four characters. The pace and the counts both go by these."""
    return [text[start : start + CHARS_A_TOKEN] for start in range(0, len(text), CHARS_A_TOKEN)]


def _count_prompt_tokens(request: dict[str, Any]) -> int:
    """Return the tokens of a request's texts, and of the JSON of its tool calls, tools and schema."""
    parts = [request.get("tools"), request.get("response_format")]
    for message in request["messages"]:
        parts += [message.get("content"), message.get("tool_calls")]
    return sum(len(tokens_of(part if isinstance(part, str) else json.dumps(part))) for part in parts if part)


class ModelServer(ThreadingHTTPServer):
    """The server, on a free port. Calls that overlap do not slow each other.

    Attributes:
        calls: The requests since `begin`, in the order of their arrival.
    """

    writer: Writer
    calls: list[ModelCall]
    began: float

    def __init__(self, pace: Pace) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pace = pace
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def begin(self, writer: Writer) -> None:
        """Start a new list of calls, which `writer` answers."""
        self.writer = writer
        self.calls = []
        self.began = time.perf_counter()


@contextmanager
def serving(pace: Pace) -> Iterator[ModelServer]:
    """Yield a server that answers in threads of this process, and stop it afterwards."""
    with ModelServer(pace) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    """Answers one request for a chat completion, streamed or not, and then closes the connection."""

    server: ModelServer
    disable_nagle_algorithm = True  # or a token could wait for the next

    def do_POST(self) -> None:
        arrived = time.perf_counter() - self.server.began
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = ModelCall(request["model"], _count_prompt_tokens(request), 0, arrived, arrived)
        self.server.calls.append(call)
        tokens = tokens_of(self.server.writer(call.model, request["messages"]))
        with suppress(ConnectionError):  # the client has hung up, so the model stops writing
            if request.get("stream"):
                self._stream(tokens, call)
            else:
                self._send_whole(tokens, call)

    def _send_whole(self, tokens: list[str], call: ModelCall) -> None:
        """Send the tokens as one message, when the last is due."""
        self._wait_for(len(tokens), call)
        self._send_headers("application/json")
        choice = {"index": 0, "message": {"role": "assistant", "content": "".join(tokens)}, "finish_reason": "stop"}
        completion = {**_heading("chat.completion", call), "choices": [choice], "usage": _usage(call)}
        self.wfile.write(json.dumps(completion).encode())

    def _stream(self, tokens: list[str], call: ModelCall) -> None:
        """Send each token as an event of its own, when it is due."""
        self._send_headers("text/event-stream")
        heading = _heading("chat.completion.chunk", call)
        for count, token in enumerate(tokens, 1):
            self._wait_for(count, call)
            choice = {"index": 0, "delta": {"role": "assistant", "content": token}, "finish_reason": None}
            self._send_event(json.dumps({**heading, "choices": [choice]}))
        end = {"index": 0, "delta": {}, "finish_reason": "stop"}
        self._send_event(json.dumps({**heading, "choices": [end], "usage": _usage(call)}))
        self._send_event("[DONE]")

    def _wait_for(self, tokens: int, call: ModelCall) -> None:
        """Sleep until that many tokens of the call are due, and count them. A late token delays no other."""
        call.output_tokens = tokens
        call.ended_s = call.started_s + self.server.pace.seconds_for(tokens)
        time.sleep(max(0.0, self.server.began + call.ended_s - time.perf_counter()))

    def _send_headers(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def _send_event(self, data: str) -> None:
        self.wfile.write(f"data: {data}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing, where the base class prints each request."""


def _heading(kind: str, call: ModelCall) -> dict[str, Any]:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": kind, "created": int(time.time()), "model": call.model}


def _usage(call: ModelCall) -> dict[str, int]:
    total = call.prompt_tokens + call.output_tokens
    return {"prompt_tokens": call.prompt_tokens, "completion_tokens": call.output_tokens, "total_tokens": total}
