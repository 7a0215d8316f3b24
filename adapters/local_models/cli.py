"""The command line: `prepare` converts models once, and `serve` answers over HTTP."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import Refused


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hindgate-models", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    preparing = commands.add_parser("prepare", help="download models and convert them to ONNX")
    preparing.add_argument("--cache", type=Path, required=True)
    preparing.add_argument("models", nargs="+", metavar="MODEL")
    exporting = commands.add_parser("export", help="write an embedder in the form that Hindsight runs")
    exporting.add_argument("--cache", type=Path, required=True)
    exporting.add_argument("model")
    exporting.add_argument("target", type=Path)
    serving = commands.add_parser("serve", help="serve the prepared models on loopback")
    serving.add_argument("--cache", type=Path, required=True)
    serving.add_argument("--port", type=int, required=True)
    args = parser.parse_args(argv)

    try:  # Each imports only its own part, so that the server holds no converter in memory.
        if args.command == "prepare":
            from .prepare import prepare

            for name in args.models:
                prepare(args.cache, name)
        elif args.command == "export":
            from .export import export

            export(args.cache, args.model, args.target)
        else:
            from .server import serve

            serve(args.cache, args.port)
    except (Refused, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
