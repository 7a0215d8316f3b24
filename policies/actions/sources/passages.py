"""Gathers the texts that an argument may come from, with what the worker itself put in each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.values import Json, Scope
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.evidence import authorship, precedence

_FEWEST_FIELDS_OF_A_RECORD = 3
_DEEPEST = 30


class Passage(NamedTuple):
    """One source: a message, a memory, the instructions, a tool's result or the call's record.

    Attributes:
        origin: `record`, `scope`, `call`, or else the `origin` of the evidence.
        content: Its JSON, parsed, or else its text.
        call_args: The arguments of the call that it answers. To repeat those proves nothing.
        found_a_record: It is a record that a read found, so the id that was asked for is real.
    """

    origin: str
    content: Any
    call_args: Json
    found_a_record: bool = False


def gather(case: Case, record: Json, scope: Scope | None) -> list[Passage]:
    """Return the sources for a call's arguments: its record, then the rest from the newest back.

    Beside the evidence, they are the names of the user and the project, and what people have said
    of this request's calls. The worker's replies are none of them.
    """
    passages = [Passage("scope", [scope.user, scope.project], {})] if scope else []
    for item in authorship.separate_authors(precedence.gather_evidence(case)):
        passages += _passages_of(item)
    remarks = [case.request.shared_note]
    for action in case.actions:
        remarks += [action.note, *map(str, action.answers)]
    passages += [Passage("user", remark, {}) for remark in remarks if remark]
    passages.append(Passage("record", _unpacked(record), {}))
    return passages[::-1]


def of_call(call_arguments: Sequence[Argument]) -> Passage:
    """Return a call's own counts and dates, with which it may work out an amount.

    It is no source of an id or an amount, and the call's prose is left out.
    """
    others = [argument for argument in call_arguments if argument.kind == "other"]
    return Passage("call", {each.name: each.value for each in others if len(str(each.value).split()) == 1}, {})


def _passages_of(item: Evidence) -> Iterator[Passage]:
    """Yield an item of evidence as a passage, or a sub-agent's report as one for each of its calls."""
    content = _unpacked(item.text)
    has_happened = item.write and item.succeeded
    if isinstance(content, dict) and isinstance(content.get(authorship.SUB_AGENT_CALLS), list):
        for entry in content[authorship.SUB_AGENT_CALLS]:
            if isinstance(entry, dict):
                yield Passage(item.origin, entry.get("gave"), entry.get("args") or {})
    elif item.call is None or has_happened:
        yield Passage(item.origin, content, {})
    else:
        yield Passage(item.origin, content, item.call.args, item.succeeded and _is_a_record(content))


def _is_a_record(content: Any) -> bool:
    """Return whether a result is JSON with something to tell.

    `{"id": "W9", "found": false}` is not, and nor is a search whose only list is empty.
    """
    if not isinstance(content, dict | list):
        return False
    members = content.values() if isinstance(content, dict) else content
    containers = [member for member in members if isinstance(member, dict | list)]
    if containers and not any(containers):
        return False
    filled_values = {value for value in json_records.scalars(content) if value}
    return len(filled_values) >= _FEWEST_FIELDS_OF_A_RECORD


def _unpacked(value: Any, depth: int = 0) -> Any:
    """Return a value with each text that is itself JSON parsed, at any depth."""
    if depth > _DEEPEST:
        return None
    if isinstance(value, dict):
        return {str(key): _unpacked(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_unpacked(inner, depth + 1) for inner in value]
    if isinstance(value, str) and (parsed := json_records.parsed(value)) is not None:
        return _unpacked(parsed, depth + 1)
    return value


def texts_in(content: Any) -> Iterator[str]:
    """Yield every key, text and number of parsed JSON as text. A text yields only itself."""
    if isinstance(content, dict):
        yield from content
        content = list(content.values())
    if isinstance(content, list):
        for inner in content:
            yield from texts_in(inner)
    elif content is not None:
        yield str(content)
