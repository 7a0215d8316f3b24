"""Which writes are about the same record, whoever makes them."""

import re

from hindgate.core.actions import Action
from hindgate.core.text import json_records
from hindgate.core.values import Scope, digest

_HAS_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[#\w-]+|\d{3,}")  # W1 and 10432, but no date or sum


def keys(action: Action, scope: Scope) -> tuple[str, ...]:
    """Names for the record of a checked call. Two writes that share a name take turns, even for different users.

    The names are the record's own id and the arguments that may have picked it out. A name too many only makes a
    write wait. A record that says no more than who is asking has none, since no other user's write can change that.
    """
    record = json_records.tree(action.record)
    state = [field for part in record.walk() for field in part.fields if field[1] not in (scope.user, scope.project)]
    if not state:
        return ()
    own_ids = record.named_ids[:1] or [field for child in record.children[:1] for field in child.named_ids[:1]]
    ids = [value for name, value in own_ids if _is_id(name, value)]
    subjects = f"{json_records.words(action.call.name)} {' '.join(part.name for part in record.children)}"
    words = []
    for part in json_records.tree(action.call.args).walk():
        for name, value in part.fields:
            is_text = isinstance(value, str) and " " not in value
            is_named_id = (name, value) in part.named_ids and _is_id(name, value)
            is_the_subject = json_records.has(subjects, name) and (is_text or type(value) is int)
            if is_named_id or is_the_subject or (is_text and _CODE.fullmatch(str(value))):
                ids.append(value)
            elif is_text:
                words.append(value)
    names = ids or words or [digest(state)]
    return tuple(sorted({f"record:{digest(str(name).casefold().lstrip('#'))[:32]}" for name in names}))


def _is_id(name: str, value: json_records.Scalar) -> bool:
    """A `currency_code` or a `reason_code` names a kind, which many records share."""
    return not name.endswith("code") or bool(_HAS_DIGIT.search(str(value)))
