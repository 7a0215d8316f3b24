"""Tells whether a read's result is a record, a no, or a sign that the system behind it is down."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Literal

from hindgate.core.actions import Call
from hindgate.core.record_reads import ReadResult
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.core.values import Json
from hindgate.policies.policy import ToolPolicy
from hindgate.policies.results import fates, fields
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.objects import ERROR_KEY, TRACING_KEY
from hindgate.policies.results.signs import Deed, Sign
from hindgate.policies.rules import readable

NoRecord = Literal["refused", "not_one_object", "down"]
"""Why a result is no record: the read says no, it gave a list or other text, or its system is down."""

_DETAILS_DESPITE_A_NO = 3  # an error report has a status and a time, but seldom more
_MOST_ERROR_CHARS = 2000
_PRESENCE_KEY = re.compile(r"(?:is |was )?(?:found|exists?)")
_OUTAGES = [
    status
    for status in HTTPStatus
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
]
# "503", or "service unavailable"
_OUTAGE = re.compile("|".join(rf"\b(?:{status.value}|{status.phrase.lower()})\b" for status in _OUTAGES))


def record_in(result: ReadResult, read: Call, tool: ToolPolicy) -> Json | NoRecord:
    """Return the record that a read gave, or why its result is none.

    A record is one object with no sign of an error. If the read's table, `tool`, has `succeeded` or
    `failed`, those say whether it is an error.
    """
    value = _value_of(result)
    if result.returned and isinstance(value, dict) and _is_a_record(value, read, tool):
        return value
    is_data = isinstance(value, list) and not fields.signs(value, Deed(read)) & Sign.ERROR
    if result.returned and value and is_data:
        return "not_one_object"
    if _tells_of_an_outage(result.text, read):
        return "down"
    is_plain_text = isinstance(value, str) and not _is_a_no(fields.signs(value, Deed(read)))
    return "not_one_object" if result.returned and is_plain_text else "refused"


def _value_of(result: ReadResult) -> Any:
    """Return the JSON in a read's text, or else the object that its function returned, or else the text.

    The object is needed when the text is only its `repr`, as for a model or a dict with a date.
    """
    value: Any = result.text
    with suppress(ValueError, RecursionError):
        value = json.loads(result.text)
    if not isinstance(value, str):
        return value
    if (structured := json_records.parsed(value)) is not None:  # JSON in a JSON string, or a Python literal
        return structured
    if readable.fields(result.value) is not None:
        return readable.faithful(result.value)
    return value


def _is_a_record(value: Json, read: Call, tool: ToolPolicy) -> bool:
    """Return whether an object that a read returned is a record, and not a report that there is none.

    A status such as "declined" may be either, so an object with one must have more to say.
    """
    value = readable.as_json(readable.faithful(value))
    if tool.succeeded or tool.failed:
        return fates.fate(json.dumps(value), read, tool) == "done"
    deed = Deed(read)
    signs = fields.signs(value, deed)
    if signs & (Sign.ERROR | Sign.ASIDE) or readable.is_marked(value):
        return False
    named = {json_records.name_as_words(key): inner for key, inner in value.items()}
    if any(_PRESENCE_KEY.fullmatch(key) and not inner for key, inner in named.items()):
        return False
    may_be_a_no = _is_a_no(signs) or _lacks_its_content(named, deed)
    needed = _DETAILS_DESPITE_A_NO if may_be_a_no else 1
    return len(list(_details(value, deed))) >= needed


def _is_a_no(signs: Sign) -> bool:
    return bool(signs & (Sign.ERROR | Sign.REFUSAL | Sign.ASIDE | Sign.DOUBT))


def _lacks_its_content(named: Json, deed: Deed) -> bool:
    """Return whether an object has nothing where its record would be: in `data`, or `order` for `get_order`."""
    empty_keys = (key for key, value in named.items() if value in (None, {}, []))
    return any(key in fields.WRAPPER_KEYS or terms(key) <= terms(deed.name) for key in empty_keys)


def _details(value: Json, deed: Deed) -> Iterator[object]:
    """Yield the values of an object that tell of a record.

    Those that only report on the read, or repeat its arguments, are left out. An empty list counts,
    since a record may have no members yet.
    """
    for key, inner in value.items():
        name = json_records.name_as_words(key)
        is_about_the_read = name == "meta" or TRACING_KEY.fullmatch(name) or ERROR_KEY.fullmatch(name)
        is_message = name in (*fields.MESSAGE_KEYS, *fields.WRAPPER_KEYS) and isinstance(inner, str)
        if inner is None or is_about_the_read or is_message or name in ("ok", "success"):
            continue
        if isinstance(inner, dict):
            yield from _details(inner, deed)
        elif inner and isinstance(inner, list):
            yield from json_records.scalars(inner)
        elif inner == [] or json_records.name_as_words(str(inner)) not in deed.argument_values:
            yield inner


def _tells_of_an_outage(text: str, read: Call) -> bool:
    """Return whether a result that is no record tells of a timeout, a server's error or a rate limit."""
    text = text[:_MOST_ERROR_CHARS].lower()
    for value in json_records.scalars(read.args):  # "Order 503 not found"
        text = re.sub(rf"(?<!\w){re.escape(str(value).lower())}(?!\w)", " ", text)
    text = re.sub(r"\d+(?:[.:-]\d+)+", " ", text)  # the milliseconds of a time are no status
    text = text.replace("_", " ")
    return bool(_OUTAGE.search(text) or words.DOUBT.search(text))
