"""The `hindgate` command.

Commands import what they need inside their functions, so that `--help` stays quick.
"""

import gc
import os
import sys

import typer

from hindgate.app.cli import (
    act,
    ask,
    audit,
    check,
    evals,
    exit_codes,
    governance,
    init,
    memory,
    negotiation,
    output,
    recall,
    remember,
    replay,
    reviews,
    serve,
    services,
)

_LONG_RUNNING_COMMANDS = ("serve", "eval")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="An agent with long-term memory that says and does only what its evidence supports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (init, ask, check, act, remember, memory, negotiation, recall, replay, services, serve):
    app.add_typer(group.app)
app.add_typer(memory.memories, name="memories")
app.add_typer(reviews.app, name="reviews")
app.add_typer(audit.app, name="audit")
app.add_typer(governance.app, name="governance")
app.add_typer(evals.app, name="eval")


@app.callback()
def _delay_garbage_collection(context: typer.Context) -> None:
    """Make Python collect garbage less often, unless the command runs for long.

    Searching fresh imports for garbage takes a second, which a short command can save.
    """
    if context.invoked_subcommand not in _LONG_RUNNING_COMMANDS:
        gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def main() -> None:
    """Run the command line. An expected error is printed as one line, and exits with 1 or 2."""
    try:
        app()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from hindgate.core import HindgateError

        if not isinstance(error, HindgateError | OSError):
            raise
        output.note(f"hindgate: {error}")
        sys.exit(exit_codes.for_error(error))
