"""A tool's `record` key in the policy file, which names the read that gives a call's record."""

from typing import Annotated

from pydantic import AfterValidator

from hindgate.core.values import Frozen, Words
from hindgate.policies.rules import dry_run, syntax


def _validate_argument(expression: str) -> str:
    """Return a CEL expression over `args`, `user` and `project`, or raise ValueError if it is unusable."""
    tree = syntax.parse(expression)
    if problem := syntax.unknown_name(tree, ("args", "user", "project")):
        raise ValueError(f"""it is CEL, as in "args.order_id" or "'some text'", and uses {problem}""")
    if problem := dry_run.unusable_part_of_value(tree):
        raise ValueError(f"can never be evaluated: {problem}")
    return expression


class RecordTable(Frozen):
    """The `record` of a `[tools.NAME]` table: the read whose result is the record of the tool's calls.

    Attributes:
        tool: The read's name.
        args: The CEL expression for each of the read's arguments.
        ignore: The fields that change on each read, such as "meta.request_id", to which no approval
            is bound. With None, the gate looks for them itself.
    """

    tool: Words
    args: dict[str, Annotated[str, AfterValidator(_validate_argument)]] = {}
    ignore: tuple[Words, ...] | None = None
