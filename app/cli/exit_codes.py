"""The exit codes of the commands."""

OK = 0
ERROR = 1
BAD_INPUT = 2
NEEDS_CUSTOMER = 3
NEEDS_OPERATOR = 4
DENIED = 5

BY_OUTCOME = {"answered": OK, "clarify": NEEDS_CUSTOMER, "confirm": NEEDS_CUSTOMER, "review": NEEDS_OPERATOR}


def for_error(error: Exception) -> int:
    """Return the exit code for an error: 2 if it is the user's input to fix, and 1 otherwise."""
    from hindgate.core import InputError

    return BAD_INPUT if isinstance(error, InputError) else ERROR
