"""The signs in a result that is structured: its flags, statuses, codes and errors.

Only the outer object and its wrappers are read. What lies deeper, such as an order's earlier payments, is about
other deeds.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hindgate.core.text import json_records
from hindgate.policies.results import prose
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.signs import FAILURE, Deed, Sign

_DEEPEST = 6
_REPORT_FIELDS = 3  # an id, a status and a message
_SUCCESS_KEY = re.compile(
    r"(?:is |was )?(?:success\w*|succeeded|ok|done|completed|accepted|approved|applied|eligible"
    r"|[eé]xito|sucesso|succ[eè]s|erfolg\w*)"
)
_ERROR_KEY = re.compile(
    r"(?:is |has |(?:\w+ )*user |validation |(?:non )?field )?"
    r"(?:err|errors?|errores|exception|fault|failure|failed|decline|erro|erreur|fehler)"
    r" ?(?:code|message|messages|msg|no|reason|description|details?|type|text|string|(?:\w+ )?count)?"
)
_STATUS_KEY = re.compile(
    r"(?:status|state|result|outcome|estado|statut|stato|resultado|ergebnis)(?: ?(?:code|text))?|code"
)
_HTTP_KEY = re.compile(r"(?:http ?)?(?:status|code|status ?code|response code)")
_EXIT_KEY = re.compile(r"(?:exit|return) ?(?:code|status)|rc")
_COUNT_KEY = re.compile(
    r"(?:\w+ )?(?:affected|matched|modified|updated|deleted|inserted|upserted)(?: count| rows)?|rowcount"
)
_MESSAGE_KEYS = ("message", "msg", "detail", "mensaje", "stdout", "output", "text", "title")
_WRAPPER_KEYS = ("data", "result", "results", "response", "responses", "body", "payload", "content", "json", "meta")
_ID_KEY = re.compile(r"(?!(?:request|trace|correlation|error|debug|log) )(?:\w+ )*(?:id|uuid|guid|sid|number|ref)")
_NOTHING = re.compile(r"[0.]*|200|n/a|(?:none|null|nil|false|no|ok|(?:\w+ )?succe\w+|no[ _]errors?)\.?")
_UNDOES = re.compile(r"cancell?ed|voided|reversed")
_GOES_FORWARD = re.compile(r"(?:charge|pay|transfer|book|reserve|capture|buy|place)\b")
_EDITS = re.compile(r"\b(?:update|modify|change|edit|set|add|remove|assign|rename|move|reschedule)\b")
_MAKES = re.compile(r"\b(?:create|place|open|submit|send|request|schedule|start|file|queue|enqueue)\b")
_MOVES_MONEY = re.compile(r"\b(?:refund|payment|payout|transfer|charge|money|credit)s?\b")


def signs(value: Any, deed: Deed, depth: int = 0) -> Sign:
    """The signs in parsed JSON."""
    if depth > _DEEPEST:
        return Sign.NONE
    if isinstance(value, dict):
        return _Object({json_records.words(str(key)): inner for key, inner in value.items()}, deed, depth).signs()
    if isinstance(value, list):
        members = [signs(member, deed, depth + 1) for member in value if isinstance(member, dict | bool)]
        found = _together(members)
        some_did_not_fail = not all(member & FAILURE for member in members)
        return Sign.DOUBT if found & FAILURE and some_did_not_fail else found
    if isinstance(value, str):
        inner = json_records.parsed(value)
        return prose.signs(value, deed) if inner is None else signs(inner, deed, depth + 1)
    if isinstance(value, bool):
        return Sign.SUCCESS if value else Sign.REFUSAL
    return Sign.NONE


def _together(each: Iterable[Sign]) -> Sign:
    found = Sign.NONE
    for sign in each:
        found |= sign
    return found


def _says_nothing(error: Any) -> bool:
    """Whether an error field is empty, as `null`, `[]` and `{"code": 0, "message": ""}` are."""
    return all(_NOTHING.fullmatch(str(value).strip().lower()) for value in json_records.scalars([error]))


def _as_flag(value: Any) -> bool | None:
    return {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}.get(str(value).lower())


def _as_number(value: Any) -> int | None:
    return int(value) if re.fullmatch(r"-?\d{1,9}", str(value)) else None


@dataclass(frozen=True)
class _Object:
    """One JSON object, with its keys as words."""

    fields: dict[str, Any]
    deed: Deed
    depth: int

    @cached_property
    def _ids(self) -> dict[str, str]:
        named = {key: value for key, value in self.fields.items() if _ID_KEY.fullmatch(key) and value}
        return {key: json_records.words(str(value)) for key, value in named.items()}

    @cached_property
    def _is_known_record(self) -> bool:
        """Whether it is a record that the call named, whose status may be older than the call."""
        return bool(self._ids) and all(id in self.deed.given for id in list(self._ids.values())[:1])

    @cached_property
    def _is_whole_record(self) -> bool:
        """Whether it is such a record with its parts, and not just a report that repeats the id."""
        parts = (value for key, value in self.fields.items() if not _ERROR_KEY.fullmatch(key))
        return self._is_known_record and any(value and isinstance(value, dict | list) for value in parts)

    @property
    def _is_the_deeds_own(self) -> bool:
        """Whether it is a new thing that the call was to make, such as a refund, and not the order that it was for."""
        kinds = [str(self.fields.get("object", "")), *self._ids]
        return any(self.deed.is_named_in(kind) and _MOVES_MONEY.search(kind) for kind in kinds)

    @property
    def _is_an_edit(self) -> bool:
        """Whether it is the record that an edit has changed, with whatever else was in it before."""
        return self._is_known_record and bool(_EDITS.search(self.deed.name))

    def signs(self) -> Sign:
        found = _together(self._of_field(key, value) for key, value in self.fields.items())
        counts = [value for key, value in self.fields.items() if _COUNT_KEY.fullmatch(key) and type(value) is int]
        if counts and not any(counts):
            found |= Sign.REFUSAL
        if self._is_a_list_of_complaints():
            found |= Sign.ERROR
        if self._ids and len(self.fields) > _REPORT_FIELDS:
            found |= Sign.RECORD
        errors = _together(self._of_error(key, value) for key, value in self.fields.items())
        if found & FAILURE:
            return found | errors
        if errors and self._has_made_something():
            found |= Sign.SUCCESS
        return found | errors

    def _is_a_list_of_complaints(self) -> bool:
        """Whether it is how a web framework refuses arguments: with a place and a message, or sentences under each."""
        if {"loc", "msg"} <= self.fields.keys():
            return True
        arguments = set(map(json_records.words, self.deed.call.args))
        if not self.fields or not self.fields.keys() <= arguments:
            return False
        said = [each for value in self.fields.values() for each in (value if isinstance(value, list) else [None])]
        return bool(said) and all(isinstance(s, str) and " " in s and s not in self.deed.free_texts for s in said)

    def _has_made_something(self) -> bool:
        """Whether it has a new id or a list that is named for the deed, or GraphQL's data, beside its errors."""
        if any(isinstance(value, list) and value for key, value in self.fields.items() if self._is_the_deed(key)):
            return True
        if any(self.deed.is_named_in(key) and id not in self.deed.given for key, id in self._ids.items()):
            return True
        data = self.fields.get("data")
        return isinstance(data, dict) and any(isinstance(inner, dict) and inner for inner in data.values())

    def _is_the_deed(self, key: str) -> bool:
        """Whether a key says that the tool's own deed was done, as `refunded` does."""
        return key.endswith("ed") and self.deed.is_named_in(key.rpartition(" ")[2])

    def _of_error(self, key: str, value: Any) -> Sign:
        if key.endswith((" error", " errors")) and not _ERROR_KEY.fullmatch(key):  # as `write_concern_error`
            return Sign.NONE if _says_nothing(value) or words.MESSAGES.search(key) or self._is_an_edit else Sign.PENDING
        if not _ERROR_KEY.fullmatch(key) or _says_nothing(value):
            return Sign.NONE
        sign = prose.of_error(prose.lowered(json.dumps(value, ensure_ascii=False, default=str)), self.deed)
        describes_a_record = self._ids and key.startswith(("fail", "decline"))
        return sign & ~Sign.ERROR | Sign.REFUSAL if describes_a_record and sign & Sign.ERROR else sign

    def _of_field(self, key: str, value: Any) -> Sign:
        if _ERROR_KEY.fullmatch(key):
            return Sign.NONE
        if value == [] and self._is_the_deed(key):
            return Sign.PENDING
        if isinstance(value, dict | list):
            is_wrapper = key in (*_WRAPPER_KEYS, "status", "detail") or len(self.fields) == 1
            is_the_deed = isinstance(value, dict) and self.deed.is_named_in(key) and not self._is_known_record
            return signs(value, self.deed, self.depth + 1) if is_wrapper or is_the_deed else Sign.NONE
        if (flag := _as_flag(value)) is not None and _SUCCESS_KEY.fullmatch(key):
            return self._of_flag(key, flag)
        if isinstance(value, bool):
            is_a_verdict = self._is_the_deed(key) or _STATUS_KEY.fullmatch(key)
            return self._of_flag(key, value) if is_a_verdict else self._of_mark(key, value)
        if (number := _as_number(value)) is not None:
            return self._of_number(key, number)
        return self._of_text(key, value) if isinstance(value, str) else Sign.NONE

    def _of_flag(self, key: str, flag: bool) -> Sign:
        is_about_the_call = bool(re.search(r"\bsucce|\bok\b", key))
        if self._ids and not is_about_the_call and not self.deed.is_named_in(key):
            return Sign.NONE  # a task's own `done`
        if flag:
            return Sign.SUCCESS
        if self.deed.call.args.get(key) is False:
            return Sign.NONE
        if key.endswith(("done", "completed")):  # a long operation, which still runs
            return Sign.PENDING
        return Sign.ERROR if is_about_the_call else Sign.REFUSAL

    def _of_mark(self, key: str, is_set: bool) -> Sign:
        """A mark such as `requires_approval: true`."""
        if is_set and (words.AWAITS_SOMEONE.fullmatch(key) or words.UNDER_WAY.fullmatch(key)):
            return Sign.PENDING
        return Sign.DOUBT if is_set and words.DOUBT.fullmatch(key) else Sign.NONE

    def _of_number(self, key: str, number: int) -> Sign:
        if _EXIT_KEY.fullmatch(key):
            return Sign.ERROR if number else Sign.NONE
        if not _HTTP_KEY.fullmatch(key) or (key == "code" and self._ids):
            return Sign.NONE
        if 100 <= number < 600:
            return prose.of_http_status(number)
        is_an_error_number = number < 0 or (number and key == "code" and self.fields.keys() & {"message", "msg"})
        return Sign.PENDING if is_an_error_number else Sign.NONE

    def _of_text(self, key: str, text: str) -> Sign:
        if key in ("type", "object") and words.ERROR.fullmatch(text.lower()):
            return Sign.ERROR
        subject, _, last = key.rpartition(" ")
        is_status = _STATUS_KEY.fullmatch(key) or (last in ("status", "state") and self.deed.is_named_in(subject))
        if is_status and len(text.split()) <= 3 and json_records.parsed(text) is None:
            return self._of_status(key, text)
        if is_status or key in _MESSAGE_KEYS or key in _WRAPPER_KEYS or len(self.fields) == 1:
            found = signs(text, self.deed, self.depth + 1)
            is_content = self._ids and key != "message"  # the text of a note or a ticket
            return Sign.NONE if is_content and not is_status else found
        return Sign.NONE

    def _of_status(self, key: str, text: str) -> Sign:
        status = json_records.words(text)
        was_so = any((key, text) in record.fields for record in json_records.tree(self.deed.before).walk())
        if status in self.deed.states or (was_so and self._is_an_edit):
            return Sign.NONE
        if words.DOUBT.search(status) or status == "unknown":
            return Sign.DOUBT
        if words.ERROR.search(status) or words.REFUSAL.search(status) or words.NEGATION.search(status):
            return self._of_bad_status(status)
        if words.AWAITS_SOMEONE.search(status) or status.startswith("requires "):
            return Sign.NONE if self.deed.is_named_in(status.rpartition(" ")[2]) else Sign.PENDING
        if words.UNDER_WAY.search(status) or (status == "received" and _MOVES_MONEY.search(self.deed.name)):
            return Sign.NONE if self._may_be_under_way(status) else Sign.PENDING
        if words.IN_PART.search(status) and not self._is_known_record:
            return Sign.DOUBT
        if words.SUCCESS.search(status) or self.deed.is_named_in(status):
            return Sign.SUCCESS
        if _UNDOES.fullmatch(status) and (self._is_the_deeds_own or _GOES_FORWARD.match(self.deed.name)):
            return Sign.PENDING
        if words.DEAD_END.search(status):
            is_the_aim = self._is_whole_record or (self._is_known_record and not _MOVES_MONEY.search(self.deed.name))
            return Sign.NONE if is_the_aim else Sign.PENDING
        is_ordinary = self._ids or words.SETTLED_STATE.search(status) or key in ("code", "result", "state")
        return Sign.NONE if is_ordinary else Sign.PENDING

    def _of_bad_status(self, status: str) -> Sign:
        if " " not in status and self.deed.is_named_in(status) and not words.ERROR.search(status):
            return Sign.SUCCESS  # "declined", by `decline_claim`
        if self._is_whole_record or (self._is_an_edit and status != "error"):
            return Sign.DOUBT
        is_about_the_call = status == "error" or (not self._ids and words.ERROR.search(status))
        return Sign.ERROR if is_about_the_call else Sign.REFUSAL

    def _may_be_under_way(self, status: str) -> bool:
        """Whether "pending" is just the state of a record, as for a new order. Money that is pending has not moved."""
        name = self.deed.name
        if self.deed.is_named_in(status) or (self._is_whole_record and not _MOVES_MONEY.search(name)):
            return True
        if _EDITS.search(name):
            return self._is_known_record or len(self.fields) > 2
        return bool(self._ids and _MAKES.search(name) and not _MOVES_MONEY.search(name))
