"""Tells from a tool's result whether its call is done, has failed, or is unclear.

The results of gated calls, of reconcile hooks and of a conversation's history are all read here.
"""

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

# A field in a repr, in XML or in a scrap of JSON: success=False, <ok>0</ok>, "status": "error".
_PAIR = re.compile(
    r"""\b(?P<key>\w{1,40})(?:[ ]?=[ ]?|>(?!\s*<)|["']:[ ]?|:[ ]?(?=(?i:true|false)\b))
    (?:'(?P<single>[^']*)'|"(?P<double>[^"]*)"|(?P<element>[^<>\n]{1,400})(?=</)|(?P<bare>[^\s,)}<]+))""",
    re.VERBOSE,
)
# An XML tag, or what is left of one after its field is taken out
_TAG = re.compile(r"<[^<>[]*>|</?[\w:]*$|</?[\w:]*(?=<)")
_SCANNED_CHARS = 4000
_TELLING_WORDS = 2  # fewer are an id, or nothing


def fate(text: str, call: Call, tool: ToolPolicy | None, record: Json | None = None) -> Fate:
    """Return whether a call is `done`, has `failed` or is `unclear`, by the text of its result.

    `failed` lets a write be made again, and `done` is told to the customer, so a mixed result is
    neither. Without expressions in its policy, a lookup is never unclear: a declined payment that
    it finds is its answer.

    Args:
        tool: None when no policy lists the tool, so that it may be a lookup or a write.
        record: The call's record from before it ran.
    """
    if tool and (tool.succeeded or tool.failed):
        return _fate_by_policy(text, call, tool)
    signs = _read_signs(text, Deed(call, record or {}))
    if signs & Sign.ASIDE and not signs & Sign.SUCCESS:
        signs |= Sign.ERROR
    is_only_error = signs & Sign.ERROR and not signs & Sign.SUCCESS

    is_write = tool.write if tool else None  # None: it may be either
    if is_write is False:
        return "failed" if is_only_error and not signs & Sign.RECORD else "done"
    if not signs & (FAILURE | Sign.PENDING | Sign.DOUBT):
        return "done"
    if is_write is None:
        return "failed" if is_only_error else "unclear"
    is_plain_failure = signs & FAILURE and not signs & (Sign.SUCCESS | Sign.DOUBT)
    return "failed" if is_plain_failure else "unclear"


def is_only_presumed(text: str, call: Call) -> bool:
    """Return whether a result that counts as done has words in it, but none that say so.

    Such a result only shows no sign of trouble, so the judge is asked about it. A text of fewer
    than two words gives False.
    """
    if len(json_records.name_as_words(text).split()) < _TELLING_WORDS:
        return False
    return not _read_signs(text, Deed(call)) & Sign.SUCCESS


def read(result: Result, tool: ToolPolicy | None) -> Result:
    """Return a result with `done` and `unclear` set from its text, if it is still `unread`.

    Those are the results in a conversation's history whose calls the gate did not make.
    """
    if not result.unread:
        return result
    call_fate = fate(result.text, result.call, tool)
    return result.model_copy(update={"unread": False, "done": call_fate != "failed", "unclear": call_fate == "unclear"})


def _parse(text: str) -> Any:
    """Return the value that the text holds as JSON or a Python literal, or else the text itself."""
    structured = json_records.parsed(text)
    if structured is not None:
        return structured
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text


def _read_signs(text: str, deed: Deed) -> Sign:
    """Return the signs of success or failure in a result of any form.

    In text that is not JSON, scraps such as `success=False` are read as fields and the rest as
    prose.
    """
    value = _parse(text)
    if not isinstance(value, str):
        return fields.signs(value, deed)
    start = value[:_SCANNED_CHARS]
    pairs = {
        match["key"]: match["single"] or match["double"] or match["element"] or match["bare"] or ""
        for match in _PAIR.finditer(start)
    }
    other_text = _TAG.sub(" ", _PAIR.sub("", start)) + value[_SCANNED_CHARS:]
    return fields.signs(pairs, deed) | prose.signs(other_text, deed)


def _fate_by_policy(text: str, call: Call, tool: ToolPolicy) -> Fate:
    """Return a call's fate by the `succeeded` and `failed` expressions in its tool's policy.

    If there is only one, whatever it does not cover has the other fate. One that cannot be
    evaluated says nothing. The fate is `unclear` if both hold, or neither does.
    """
    variables = readable.as_json(readable.faithful({"result": _parse(text), "args": call.args}))
    succeeded = _holds(tool.succeeded, variables)
    failed = _holds(tool.failed, variables)
    if not tool.failed and succeeded is not None:
        failed = not succeeded
    if not tool.succeeded and failed is not None:
        succeeded = not failed
    if bool(succeeded) == bool(failed):
        return "unclear"
    return "done" if succeeded else "failed"


def _holds(expression: str | None, variables: Json) -> bool | None:
    """Return whether a CEL expression is true, or None if it is absent or cannot be evaluated."""
    try:
        return expressions.holds(expression, variables) if expression else None
    except readable.Unevaluable:
        return None
