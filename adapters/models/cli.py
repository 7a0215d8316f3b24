"""The command line: `prepare` converts models once, and `serve` answers over HTTP."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .errors import Refused


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hindgate-models", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    prepare = commands.add_parser("prepare", help="download models and convert them to ONNX")
    prepare.add_argument("--cache", type=Path, required=True)
    prepare.add_argument("models", nargs="+", metavar="MODEL")
    serve = commands.add_parser("serve", help="serve the prepared models on loopback")
    serve.add_argument("--cache", type=Path, required=True)
    serve.add_argument("--port", type=int, required=True)
    args = parser.parse_args(argv)

    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        if args.command == "prepare":
            _prepare(args.cache, args.models)
        else:
            _serve(args.cache, args.port)
    except (Refused, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(1) from None
    return 0


def _prepare(cache: Path, models: list[str]) -> None:
    from .prepare import prepare

    for name in models:
        prepare(cache, name)


def _serve(cache: Path, port: int) -> None:
    from .server import Server

    key = os.environ.get("HINDGATE_MODELS_KEY")
    if not key:
        raise Refused("Set HINDGATE_MODELS_KEY to the key that clients must send.")
    with Server(cache, port, key) as server, suppress(KeyboardInterrupt):
        server.serve_forever(poll_interval=60)
