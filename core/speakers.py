"""Whose side an imported message's speaker is on. Only the company's side can prove a promise."""

import re
from collections.abc import Iterable, Sequence

from hindgate.core.evidence import COMPANY, CUSTOMER, Note
from hindgate.core.note_keys import SIDE

OUTSIDER = "outsider"
"""Neither the company nor this customer, such as someone who was copied on a ticket."""
UNKNOWN = "unknown"
"""The file does not say. The speaker may be the customer, so their words are not trusted."""

_ASSISTANT_ROLES = {"assistant", "ai", "model", "bot", "agent", "gpt", "chatgpt"}
_CUSTOMER_ROLES = {"user", "human", "customer", "client", "enduser", "requester", "visitor", "guest", "caller"}
_COMPANY_ROLES = {"support", "staff", "operator", "admin", *_ASSISTANT_ROLES}


def is_assistant(role: str) -> bool:
    return role.lower() in _ASSISTANT_ROLES


def side_of(role: str) -> str:
    """Return `CUSTOMER` or `COMPANY` for a role such as `end-user`, or `UNKNOWN`, as for a name."""
    if _normalize_name(role) in _CUSTOMER_ROLES:
        return CUSTOMER
    if _normalize_name(role) in _COMPANY_ROLES:
        return COMPANY
    return UNKNOWN


def find_user(user: str, speakers: Iterable[str]) -> set[str]:
    """Return the speakers who may be the user with this id, such as "ann.lee@example.com".

    They are those whose full name matches it, or else the only one whose first name does.
    """
    user_name = _normalize_name(user.partition("@")[0])
    if not user_name:
        return set()
    names = set(speakers)
    if in_full := {name for name in names if _normalize_name(name) in (user_name, _normalize_name(user))}:
        return in_full
    by_first_name = {name for name in names if _normalize_name(name.partition(" ")[0]) == user_name}
    return by_first_name if len(by_first_name) == 1 else set()


def unknown_speakers(notes: Iterable[Note]) -> set[str]:
    """Return the names of the notes' speakers whose side is unknown."""
    return {note.source for note in notes if note.data.get(SIDE) == UNKNOWN}


def assign_sides(notes: Sequence[Note], customers: set[str]) -> list[Note]:
    """Return the notes with each unknown speaker on a side.

    Those whose name is in `customers` are the customer, and the others are the company's.
    """
    result = []
    for note in notes:
        if note.data.get(SIDE) == UNKNOWN:
            side = CUSTOMER if note.source in customers else COMPANY
            note = note.model_copy(update={"data": {**note.data, SIDE: side}})
        result.append(note)
    return result


def assign_sides_by_name(notes: Sequence[Note], user: str) -> list[Note]:
    """Return the notes with every speaker on a side, if an unknown speaker has the user's name.

    That speaker is the customer, and the other unknown ones are staff. Otherwise nothing changes.
    """
    if customers := find_user(user, unknown_speakers(notes)):
        return assign_sides(notes, customers)
    return list(notes)


def _normalize_name(name: str) -> str:
    """Return only a name's letters and digits, in lower case: "End-User" gives "enduser"."""
    return re.sub(r"[\W_]", "", name.casefold())
