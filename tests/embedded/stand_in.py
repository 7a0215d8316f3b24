"""A tiny server under a real Daemon. As a script: `serve PORT`, or `start FOLDER` to launch one."""

import fcntl
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Health(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {os.environ['KEY']}" else 401)
        self.end_headers()


def serve(port):
    if hold := os.environ.get("HOLD"):
        with Path(hold).open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # a test that has this lock keeps the server from listening
    HTTPServer(("127.0.0.1", port), Health).serve_forever()


def start(folder):
    from hindgate.adapters.embedded.daemon import Daemon
    from hindgate.adapters.embedded.processes import Command

    def command(state):
        argv = [sys.executable, __file__, "serve", str(state.port)]
        return Command(argv, {"KEY": state.key, "HOLD": str(folder / "hold")})

    print(Daemon("stand-in", folder, lambda _: None).start("1", command).server.pid)


if __name__ == "__main__":
    serve(int(sys.argv[2])) if sys.argv[1] == "serve" else start(Path(sys.argv[2]))
