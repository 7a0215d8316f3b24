"""The fate of a call, from its result. Gated calls, reconcile hooks and a conversation's history are all read here."""

import json
import re
from typing import Any, Literal

from hindgate.core.actions import Call, Result
from hindgate.core.text import json_records
from hindgate.core.values import Json
from hindgate.policies.policy import ToolPolicy
from hindgate.policies.results import fields, prose
from hindgate.policies.results.signs import FAILURE, Deed, Sign
from hindgate.policies.rules import expressions, readable

Fate = Literal["done", "failed", "unclear"]

# A field as an object's repr, XML or a scrap of JSON gives it: success=False, <ok>0</ok>, "status": "error".
_PAIR = re.compile(
    r"""\b(?P<key>\w{1,40})(?:[ ]?=[ ]?|>(?!\s*<)|["']:[ ]?|:[ ]?(?=(?i:true|false)\b))
    (?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<element>[^<>\n]{1,400})(?=</)|(?P<bare>[^\s,)}<]+))""",
    re.VERBOSE,
)
_TAG = re.compile(r"<[^<>[]*>|</?[\w:]*$|</?[\w:]*(?=<)")
_SCANNED_CHARS = 4000
_TELLING_WORDS = 2  # fewer are an id, or nothing


def fate(text: str, call: Call, tool: ToolPolicy | None, record: Json | None = None) -> Fate:
    """What a result says of its call. `tool` is None when no policy lists it, and `record` is the call's own.

    `failed` lets a write be made again, and `done` is told to the customer, so a mixed result is neither. A lookup is
    never unclear: a declined payment that it finds is its answer.
    """
    if tool and (tool.succeeded or tool.failed):
        return _by_policy(text, call, tool)
    found = _signs(text, Deed(call, record or {}))
    if found & Sign.ASIDE and not found & Sign.SUCCESS:
        found |= Sign.ERROR
    writes = tool.write if tool else None
    if writes is False and found & Sign.RECORD:
        return "done"
    if not writes and found & Sign.ERROR and not found & Sign.SUCCESS:
        return "failed"
    if writes is False or not found & (FAILURE | Sign.PENDING | Sign.DOUBT):
        return "done"
    is_plain_failure = found & FAILURE and not found & (Sign.SUCCESS | Sign.DOUBT)
    return "failed" if writes and is_plain_failure else "unclear"


def is_only_presumed(text: str, call: Call) -> bool:
    """Whether a result that counts as done has words in it, but none that say so. It only shows no sign of trouble."""
    if len(json_records.words(text).split()) < _TELLING_WORDS:
        return False
    return not _signs(text, Deed(call)) & Sign.SUCCESS


def read(result: Result, tool: ToolPolicy | None) -> Result:
    """A result of a conversation's history with its fate, if the gate did not make that call itself."""
    if not result.unread:
        return result
    found = fate(result.text, result.call, tool)
    return result.model_copy(update={"unread": False, "done": found != "failed", "unclear": found == "unclear"})


def _value(text: str) -> Any:
    """What the text holds as JSON or a Python literal, or else the text."""
    if (structured := json_records.parsed(text)) is not None:
        return structured
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text


def _signs(text: str, deed: Deed) -> Sign:
    if not isinstance(value := _value(text), str):
        return fields.signs(value, deed)
    start = value[:_SCANNED_CHARS]
    pairs = {
        match["key"]: match["single"] or match["double"] or match["element"] or match["bare"] or ""
        for match in _PAIR.finditer(start)
    }
    rest = _TAG.sub(" ", _PAIR.sub("", start)) + value[_SCANNED_CHARS:]
    return fields.signs(pairs, deed) | prose.signs(rest, deed)


def _by_policy(text: str, call: Call, tool: ToolPolicy) -> Fate:
    """With one expression, whatever it does not cover has the other fate. One that cannot be evaluated says nothing."""
    variables = readable.as_json(readable.faithful({"result": _value(text), "args": call.args}))
    succeeded, failed = _holds(tool.succeeded, variables), _holds(tool.failed, variables)
    if not tool.failed and succeeded is not None:
        failed = not succeeded
    if not tool.succeeded and failed is not None:
        succeeded = not failed
    if bool(succeeded) == bool(failed):
        return "unclear"
    return "done" if succeeded else "failed"


def _holds(expression: str | None, variables: Json) -> bool | None:
    try:
        return expressions.holds(expression, variables) if expression else None
    except readable.Unevaluable:
        return None
