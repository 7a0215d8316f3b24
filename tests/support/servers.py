"""A loopback HTTP server with scripted replies, for the real clients to talk to."""

import json
import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: dict
    body: object
    is_connected: Callable[[], bool] = field(repr=False, compare=False)


@dataclass(frozen=True)
class Response:
    """A `body` that is an iterator of bytes is sent as a stream of events, each as soon as it is yielded."""

    body: object = field(default_factory=dict)
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = Response()
"""No reply until the server closes."""


def completion(text, finish_reason="stop"):
    """An OpenAI chat completion."""
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return Response({"id": "chat-1", "object": "chat.completion", "model": "test", "choices": [choice], "usage": usage})


class _Handler(BaseHTTPRequestHandler):
    def reply(self):
        server, raw = self.server, self.rfile.read(int(self.headers.get("Content-Length") or 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, json.loads(raw) if raw else None, self.is_connected)
        with server.lock:
            server.requests.append(request)
            step = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        response = step(request) if callable(step) else step
        if response is HANG:
            server.closing.wait()
            return
        if isinstance(response.body, Iterator):
            self.stream(response)
            return
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def stream(self, response):
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Type": "text/event-stream", "Connection": "close", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for event in response.body:
                self.wfile.write(event)

    def is_connected(self):
        """Whether the client still waits for its reply."""
        try:
            is_readable = select.select([self.connection], [], [], 0)[0]
            return not is_readable or bool(self.connection.recv(1, socket.MSG_PEEK))
        except (OSError, ValueError):  # the client has reset the connection, or the server has closed it
            return False

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = reply

    def log_message(self, *_):
        pass


class _KeepingAlive(_Handler):
    protocol_version = "HTTP/1.1"


class Server(ThreadingHTTPServer):
    """Gives each reply in turn, and then repeats the last. A reply may be a function of the request."""

    def __init__(self, *replies, keep_alive=False):
        super().__init__(("127.0.0.1", 0), _KeepingAlive if keep_alive else _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies, self.requests = list(replies), []
        self.lock, self.closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


@contextmanager
def server_down():
    """The URL of a port that is ours, and refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
