"""Keeps an operator's private note, which the worker has read, from reaching the customer."""

from hindgate.core.actions import Call
from hindgate.core.case import Case
from hindgate.core.text import json_records
from hindgate.core.text.sentences import tokens
from hindgate.policies.evidence import precedence


def _count_private_words(text: str, case: Case) -> int:
    """Return how many of the text's words are in an operator's note, and not in the evidence."""
    note_words = {token for action in case.actions for token in tokens(action.note) if not token.isdigit()}
    shared_words = note_words & tokens(text)
    if not shared_words:
        return 0
    evidence_words = (tokens(item.text) for item in precedence.gather_evidence(case))
    return len(shared_words.difference(*evidence_words))


def leaks_into_draft(case: Case) -> bool:
    """Return whether the draft has words that can only come from an operator's private note."""
    # A revision is written without the note, so there one word in common is chance.
    is_revision = len(case.drafts) > 1
    fewest_words = 2 if is_revision else 1
    return _count_private_words(case.draft or "", case) >= fewest_words


def leaks_into_arguments(call: Call, case: Case) -> bool:
    """Return whether a call's free text has words that only an operator's private note has.

    Free text is an argument with a space or a letter outside ASCII. It may be shown in a
    description, or sent on by the tool. A call that the operator edited gives False, since the
    words are then their own choice.
    """
    if any(action.edited and action.call == call for action in case.actions):
        return False
    texts = [value for value in json_records.scalars(call.args) if isinstance(value, str)]
    free_texts = [text for text in texts if " " in text or not text.isascii()]
    return _count_private_words(" ".join(free_texts), case) > 0
