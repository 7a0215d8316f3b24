"""The `hindgate` command."""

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
    governance,
    memory,
    negotiate,
    output,
    recall,
    replay,
    reviews,
    serve,
    services,
)

app = typer.Typer(
    help="An agent with long-term memory that says and does only what its evidence supports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (ask, check, act, memory, negotiate, recall, replay, services, serve):
    app.add_typer(group.app)
app.add_typer(memory.memories, name="memories")
app.add_typer(reviews.app, name="reviews")
app.add_typer(audit.app, name="audit")
app.add_typer(governance.app, name="governance")
app.add_typer(evals.app, name="eval")


@app.callback()
def _start_sooner(context: typer.Context) -> None:
    """Searching fresh imports for garbage takes a second. A command that runs for long must still collect it."""
    if context.invoked_subcommand not in ("serve", "eval"):
        gc.set_threshold(50_000)


def main() -> None:
    try:
        app()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        from hindgate.core import HindgateError, InputError

        if not isinstance(error, HindgateError | OSError):
            raise
        output.note(f"hindgate: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
