"""The command line: `prepare` converts models once, and `serve` answers over HTTP."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import Refused


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the arguments name, and return 0, or 1 after printing its error."""
    args = _build_parser().parse_args(argv)
    try:
        _run_command(args)
    except (Refused, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _build_parser() -> argparse.ArgumentParser:
    """Return the parser of the commands `prepare`, `export` and `serve`."""
    parser = argparse.ArgumentParser(prog="hindgate-models", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    prepare = commands.add_parser("prepare", help="download models and convert them to ONNX")
    prepare.add_argument("--cache", type=Path, required=True)
    prepare.add_argument("models", nargs="+", metavar="MODEL")

    export = commands.add_parser("export", help="write an embedder in the form that Hindsight runs")
    export.add_argument("model")
    export.add_argument("target", type=Path)

    serve = commands.add_parser("serve", help="serve the prepared models on loopback")
    serve.add_argument("--cache", type=Path, required=True)
    serve.add_argument("--port", type=int, required=True)
    return parser


def _run_command(args: argparse.Namespace) -> None:
    """Prepare models, export one, or serve them, as the parsed arguments say."""
    # Each command imports only its own part, so that the server holds no converter in memory.
    if args.command == "prepare":
        from .prepare import prepare

        for name in args.models:
            prepare(args.cache, name)
    elif args.command == "export":
        from .export import export

        export(args.model, args.target)
    else:
        from .server import serve

        serve(args.cache, args.port)
