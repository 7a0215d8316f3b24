"""Keeping an operator's private note, which the worker has read, out of what the customer sees."""

from hindgate.core.actions import Call
from hindgate.core.case import Case
from hindgate.core.text import json_records
from hindgate.core.text.sentences import tokens
from hindgate.policies.evidence import precedence


def _taken_up(text: str, case: Case) -> int:
    """How many of the text's words the worker can only have from a note."""
    private = {token for action in case.actions for token in tokens(action.note) if not token.isdigit()}
    if not (shared := private & tokens(text)):
        return 0
    return len(shared.difference(*(tokens(item.text) for item in precedence.evidence(case))))


def in_draft(case: Case) -> bool:
    """A revision is written without the note, so there one word in common is chance."""
    return _taken_up(case.draft or "", case) >= (1 if len(case.drafts) <= 1 else 2)


def in_arguments(call: Call, case: Case) -> bool:
    """Free text may be shown in a description, or sent on by the tool. An operator's own edit is theirs to word."""
    if any(action.edited and action.call == call for action in case.actions):
        return False
    values = json_records.scalars(call.args)
    return _taken_up(" ".join(v for v in values if isinstance(v, str) and (" " in v or not v.isascii())), case) > 0
