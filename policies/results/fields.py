"""Finds the signs of success or failure in a JSON result: its flags, statuses, codes and errors.

Only the outer object and its wrappers are read. What lies deeper, such as an order's earlier
payments, is about other deeds.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from hindgate.core.text import json_records
from hindgate.policies.results import prose, statuses
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.objects import ERROR_KEY, ResultObject
from hindgate.policies.results.signs import FAILURE, Deed, Sign

_DEEPEST = 6
_REPORT_FIELDS = 3  # an id, a status and a message
_STATUS_WORDS = 3  # a longer text is a message
_HTTP_STATUSES = range(100, 600)
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}

# Keys are matched as lower-case words: `isSuccess` as "is success".
_SUCCESS_KEY = re.compile(
    r"(?:is |was )?(?:success\w*|succeeded|ok|done|completed|accepted|approved|applied|eligible"
    r"|[eé]xito|sucesso|succ[eè]s|erfolg\w*)"
)
_STATUS_KEY = re.compile(
    r"(?:status|state|result|outcome|estado|statut|stato|resultado|ergebnis)(?: ?(?:code|text))?|code"
)
_HTTP_KEY = re.compile(r"(?:http ?)?(?:status|code|status ?code|response code)")
_EXIT_KEY = re.compile(r"(?:exit|return) ?(?:code|status)|rc")
_COUNT_KEY = re.compile(
    r"(?:\w+ )?(?:affected|matched|modified|updated|deleted|inserted|upserted)(?: count| rows)?|rowcount"
)
MESSAGE_KEYS = ("message", "msg", "detail", "mensaje", "stdout", "output", "text", "title")
WRAPPER_KEYS = ("data", "result", "results", "response", "responses", "body", "payload", "content", "json", "meta")
# What an error field holds when there is no error: "", "0", "none", "no errors"
_NO_ERROR = re.compile(r"[0.]*|200|n/a|(?:none|null|nil|false|no|ok|(?:\w+ )?succe\w+|no[ _]errors?)\.?")


def signs(value: Any, deed: Deed, depth: int = 0) -> Sign:
    """Return the signs of success or failure in parsed JSON, `depth` levels into a result."""
    if depth > _DEEPEST:
        return Sign.NONE
    if isinstance(value, dict):
        fields = {json_records.name_as_words(str(key)): inner for key, inner in value.items()}
        return _object_signs(ResultObject(fields, deed, depth))
    if isinstance(value, list):
        return _list_signs(value, deed, depth)
    if isinstance(value, str):
        nested_json = json_records.parsed(value)
        if nested_json is None:
            return prose.signs(value, deed)
        return signs(nested_json, deed, depth + 1)
    if isinstance(value, bool):
        return Sign.SUCCESS if value else Sign.REFUSAL
    return Sign.NONE


def _list_signs(members: list[Any], deed: Deed, depth: int) -> Sign:
    """Return the signs of a list's objects and flags together, or `DOUBT` if only some failed."""
    member_signs = [signs(member, deed, depth + 1) for member in members if isinstance(member, dict | bool)]
    combined = _combine(member_signs)
    if combined & FAILURE and not all(sign & FAILURE for sign in member_signs):
        return Sign.DOUBT
    return combined


def _object_signs(owner: ResultObject) -> Sign:
    """Return the signs of success or failure in one JSON object, from all of its fields."""
    fields = owner.fields
    result = _combine(_field_signs(key, value, owner) for key, value in fields.items())
    row_counts = [value for key, value in fields.items() if _COUNT_KEY.fullmatch(key) and type(value) is int]
    if row_counts and not any(row_counts):
        result |= Sign.REFUSAL
    if owner.is_validation_error:
        result |= Sign.ERROR
    if owner.ids and len(fields) > _REPORT_FIELDS:
        result |= Sign.RECORD
    errors = _combine(_error_field_signs(key, value, owner) for key, value in fields.items())
    if errors and not result & FAILURE and owner.shows_something_made:
        result |= Sign.SUCCESS
    return result | errors


def _combine(all_signs: Iterable[Sign]) -> Sign:
    combined = Sign.NONE
    for sign in all_signs:
        combined |= sign
    return combined


def _error_field_signs(key: str, value: Any, owner: ResultObject) -> Sign:
    """Return the signs of failure in a result's field such as `errors`.

    One that is empty, or any other field, has none.
    """
    if not ERROR_KEY.fullmatch(key):
        names_some_error = key.endswith((" error", " errors"))  # as `write_concern_error` does
        if not names_some_error or _is_empty_error(value):
            return Sign.NONE
        is_about_something_else = words.MESSAGES.search(key) or owner.is_edited_record
        return Sign.NONE if is_about_something_else else Sign.PENDING
    if _is_empty_error(value):
        return Sign.NONE
    reason = prose.normalize(json.dumps(value, ensure_ascii=False, default=str))
    result = prose.error_signs(reason, owner.deed)
    describes_a_record = owner.ids and key.startswith(("fail", "decline"))  # a charge's `failure_code`
    if describes_a_record and result & Sign.ERROR:
        return (result & ~Sign.ERROR) | Sign.REFUSAL
    return result


def _is_empty_error(error: Any) -> bool:
    """Return whether an error field reports none, as `null`, `[]` and `{"code": 0}` do."""
    texts = (str(value).strip().lower() for value in json_records.scalars([error]))
    return all(map(_NO_ERROR.fullmatch, texts))


def _field_signs(key: str, value: Any, owner: ResultObject) -> Sign:
    """Return the signs of success or failure in one field of `owner`, a result's JSON object.

    Error fields are read apart, and give none.
    """
    deed = owner.deed
    if ERROR_KEY.fullmatch(key):
        return Sign.NONE
    if value == [] and deed.is_reported_by(key):
        return Sign.PENDING  # "refunded": []
    if isinstance(value, dict | list):
        is_wrapper = key in (*WRAPPER_KEYS, "status", "detail") or len(owner.fields) == 1
        is_deeds_record = isinstance(value, dict) and deed.is_named_in(key) and not owner.is_known_record
        if is_wrapper or is_deeds_record:
            return signs(value, deed, owner.depth + 1)
        return Sign.NONE
    flag = _FLAGS.get(str(value).lower())
    if flag is not None and _SUCCESS_KEY.fullmatch(key):
        return _success_flag_sign(key, flag, owner)
    if isinstance(value, bool):
        if deed.is_reported_by(key) or _STATUS_KEY.fullmatch(key):
            return _success_flag_sign(key, value, owner)
        return _warning_flag_sign(key) if value else Sign.NONE
    if re.fullmatch(r"-?\d{1,9}", str(value)):
        return _number_signs(key, int(value), owner)
    if isinstance(value, str):
        return _text_signs(key, value, owner)
    return Sign.NONE


def _success_flag_sign(key: str, flag: bool, owner: ResultObject) -> Sign:
    """Return the sign of a flag that says whether something worked: `ok`, `done`, `refunded`."""
    is_about_the_call = bool(re.search(r"\bsucce|\bok\b", key))
    if owner.ids and not is_about_the_call and not owner.deed.is_named_in(key):
        return Sign.NONE  # a task's own `done`
    if flag:
        return Sign.SUCCESS
    if owner.deed.call.args.get(key) is False:
        return Sign.NONE  # the call set it to false
    if key.endswith(("done", "completed")):
        return Sign.PENDING  # a long operation, which still runs
    return Sign.ERROR if is_about_the_call else Sign.REFUSAL


def _warning_flag_sign(key: str) -> Sign:
    """Return `PENDING` or `DOUBT` for a true field such as `requires_approval` or `timed_out`.

    Any other key gives no sign.
    """
    if words.AWAITS_SOMEONE.fullmatch(key) or words.UNDER_WAY.fullmatch(key):
        return Sign.PENDING
    return Sign.DOUBT if words.DOUBT.fullmatch(key) else Sign.NONE


def _number_signs(key: str, number: int, owner: ResultObject) -> Sign:
    """Return what an exit code, an HTTP status or an error number shows of how a call went.

    Other numbers have none.
    """
    if _EXIT_KEY.fullmatch(key):
        return Sign.ERROR if number else Sign.NONE
    is_a_records_code = key == "code" and owner.ids
    if not _HTTP_KEY.fullmatch(key) or is_a_records_code:
        return Sign.NONE
    if number in _HTTP_STATUSES:
        return prose.http_status_signs(number)
    is_code_with_message = key == "code" and ("message" in owner.fields or "msg" in owner.fields)
    if number < 0 or (number > 0 and is_code_with_message):
        return Sign.PENDING  # probably the API's own number for an error
    return Sign.NONE


def _text_signs(key: str, text: str, owner: ResultObject) -> Sign:
    """Return what a text field shows of how a call went, if it is a status or a message."""
    if key in ("type", "object") and words.ERROR.fullmatch(text.lower()):
        return Sign.ERROR
    subject, _, last_word = key.rpartition(" ")
    is_deeds_status = last_word in ("status", "state") and owner.deed.is_named_in(subject)
    if _STATUS_KEY.fullmatch(key) or is_deeds_status:
        if len(text.split()) <= _STATUS_WORDS and json_records.parsed(text) is None:
            return statuses.signs(key, text, owner)
        return signs(text, owner.deed, owner.depth + 1)
    is_message = key in MESSAGE_KEYS or key in WRAPPER_KEYS or len(owner.fields) == 1
    is_content = owner.ids and key != "message"  # the text of a note or a ticket
    if is_message and not is_content:
        return signs(text, owner.deed, owner.depth + 1)
    return Sign.NONE
