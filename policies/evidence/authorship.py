"""Works out who wrote each part of a tool's result: the tool, the model or the customer.

Words of the model or the customer prove nothing by passing through a tool.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.policies.evidence import echoes, scratch_files
from hindgate.policies.evidence.scratch_files import LEFT_OUT

CUSTOMERS_PART = ".customer"
"""Ends the id of the part of a result that the customer wrote, as in `o1.customer`."""
SUB_AGENT_CALLS = "sub_agent_calls"
"""The key in a sub-agent's report that lists each call's `tool`, `args` and what it `gave`."""

TextChange = Callable[[str, str, dict[str, Any]], str]
"""Takes a key, the text under it, and the JSON object that holds both. Returns the new text."""

_MAX_STATEMENTS = 300

# These lists only take trust away. A chat judge also sees the keys, and needs no list.
# Keys as words: "gift message", "customer order notes", "delivery instructions", "review body"
_CUSTOMERS_FIELD = re.compile(
    r"\b(?:(?:gift|card|customer|user|buyer|guest|client|patient|passenger|member|requester|sender|order|personal)s?"
    r" (?:\w+ )?(?:message|note|text|comment|request|remark|instruction|input|description|reason)"
    r"|(?:special|delivery) (?:request|instruction|note)|review(?: text| body)?|feedback|complaint|memo"
    r"|engraving|inscription|nickname|display name|bio)s?$"
)
_AUTHOR_FIELD = re.compile(r"\b(?:author|from|role|sender|by|direction)\b")
_NAMES_FOR_THE_CUSTOMER = frozenset(
    ["customer", "user", "end user", "requester", "buyer", "guest", "client", "inbound"]
)


class _ResultParts(NamedTuple):
    """A tool's result, divided by who wrote it.

    Attributes:
        tool_text: The result with an ellipsis in each field that the customer filled in.
        customer_text: Those fields, as lines such as "gift message: Thank you". It may be empty.
    """

    tool_text: str
    customer_text: str


def separate_authors(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence with each tool result cut down to what the tool itself knows.

    What the model wrote in a call is left out, there and wherever it comes back. What a customer
    wrote in a record becomes an item of the user's own, after that result.
    """
    items: list[Evidence] = []
    model_words = _ModelWordFilter()
    for original in evidence:
        item = model_words.filter_item(original)
        parts = _split_off_customer_fields(item.text) if item.call else None
        if parts and parts.customer_text:
            items.append(item.model_copy(update={"text": parts.tool_text}))
            items.append(Evidence(id=item.id + CUSTOMERS_PART, text=parts.customer_text, origin="user"))
        else:
            items.append(item)
    return items


def repeats_the_model(evidence: Sequence[Evidence], id: str) -> bool:
    """Return whether the tool result with this id hands back text that the model wrote.

    The model may have written it in that call or an earlier one.
    """
    model_words = _ModelWordFilter()
    for item in evidence:
        filtered = model_words.filter_item(item)  # every item, so that it learns the earlier calls
        if item.id == id and filtered.text != item.text:
            return True
    return False


class _ModelWordFilter:
    """Takes the model's own words out of tool calls and their results.

    It remembers what each call wrote, so it must be given the items of the evidence in their order.
    """

    def __init__(self) -> None:
        self._trusted_texts: list[str] = []  # a phrase copied from one of these is not the model's own
        self._model_statements: list[str] = []  # newest first
        self._files = scratch_files.WrittenFiles()

    def filter_item(self, item: Evidence) -> Evidence:
        """Return a tool result without the model's words, or any other item as it is.

        Either way, what the item says is remembered for the items that follow.
        """
        if item.call is None:
            if not item.is_hearsay:
                self._trusted_texts.append(item.text.casefold())
            return item
        call, text = self._filter_call(item.call, item.text)
        return item.model_copy(update={"call": call, "text": text})

    def _filter_call(self, call: Call, result: str) -> tuple[Call, str]:
        """Return a call and its result, without what the model wrote in that call or earlier.

        What the call writes is remembered, so that it is also taken out of later results.
        """
        phrases = [phrase for phrase in echoes.find_phrases(call.args) if not self._was_copied(phrase)]
        statements = [phrase for phrase in phrases if echoes.is_statement(phrase)]
        self._model_statements = [*statements, *self._model_statements][:_MAX_STATEMENTS]

        if scratch_files.is_plan(call) or scratch_files.reads_a_transcript(call):
            return Call(name=call.name), LEFT_OUT
        if report := _parse_sub_agent_report(result):
            inner_calls = [self._filter_sub_agent_call(entry) for entry in report[SUB_AGENT_CALLS] or ()]
            filtered_report = report | {SUB_AGENT_CALLS: inner_calls}
            return Call(name=call.name), json.dumps(filtered_report, ensure_ascii=False)

        call = self._files.record_write(call)
        unwanted = tuple(self._model_statements)
        if echoes.is_empty_search(result):  # then even a short phrase is only the query coming back
            unwanted += tuple(phrases)
        file_lines = frozenset(self._files.lines_of_named_files(call, result))
        text = _without_model_words(result, unwanted, file_lines)
        self._trusted_texts.append(_split_off_customer_fields(text).tool_text.casefold())
        args = map_texts(call.args, lambda _key, value, _record: echoes.without_echoes(value, unwanted))
        return Call(name=call.name, args=args), text

    def _was_copied(self, phrase: str) -> bool:
        """Return whether the model only copied a phrase from trusted, earlier evidence."""
        return any(phrase in text for text in self._trusted_texts)

    def _filter_sub_agent_call(self, entry: Any) -> Any:
        """Return one `{tool, args, gave}` entry of a sub-agent's report without the model's words.

        An entry that was cut for its length may lack those parts. It becomes an ellipsis.
        """
        is_complete = isinstance(entry, dict) and isinstance(entry.get("args"), dict) and "gave" in entry
        if not is_complete:
            return LEFT_OUT
        result = entry["gave"]
        if not isinstance(result, str):
            result = json.dumps(result, ensure_ascii=False)
        call, text = self._filter_call(Call(name=str(entry.get("tool")), args=entry["args"]), result)
        return {
            "tool": call.name,
            "args": call.args,
            "gave": json_records.parsed(text) if json_records.read(text) else text,
        }


def _parse_sub_agent_report(result: str) -> dict[str, Any] | None:
    """Return a result as a JSON object if it lists a sub-agent's calls, and otherwise None."""
    if SUB_AGENT_CALLS not in result:
        return None
    report = json_records.parsed(result)
    if isinstance(report, dict) and SUB_AGENT_CALLS in report:
        return report
    return None


@recent
def _without_model_words(result: str, phrases: tuple[str, ...], file_lines: frozenset[str]) -> str:
    """Return a tool's result without the model's `phrases`, or the lines that it wrote to a file.

    What a search found in a transcript goes too. In JSON, each text is treated by itself.
    """

    def clean(text: str) -> str:
        """Return the text with an ellipsis for each transcript line, file line and echo."""
        text = scratch_files.without_transcripts(text)
        text = scratch_files.without_lines(text, file_lines)
        return echoes.without_echoes(text, phrases)

    if json_records.read(result) is None:
        return clean(result)
    original = json_records.parsed(result)
    cleaned = map_texts(original, lambda _key, text, _record: clean(text))
    if cleaned != original:
        return json.dumps(cleaned, ensure_ascii=False)
    if any(line in result for line in file_lines):  # the file that the model wrote is itself JSON
        return clean(result)
    return result


@recent
def _split_off_customer_fields(result: str) -> _ResultParts:
    """Return a tool's result without the JSON fields that a customer wrote, and those as lines.

    Only a text with a space in it is moved. A result that is not JSON is returned whole.
    """
    if json_records.read(result) is None:
        return _ResultParts(result, "")
    customer_lines: list[str] = []

    def take_if_customers(key: str, text: str, record: dict[str, Any]) -> str:
        """Move a customer's text to `customer_lines`, leaving an ellipsis. Keep any other text."""
        if " " in text and _is_customer_field(key, record):
            customer_lines.append(f"{json_records.name_as_words(key)}: {text}")
            return LEFT_OUT
        return text

    remainder = map_texts(json_records.parsed(result), take_if_customers)
    if not customer_lines:
        return _ResultParts(result, "")
    return _ResultParts(json.dumps(remainder, ensure_ascii=False), "\n".join(customer_lines))


def _is_customer_field(key: str, record: dict[str, Any]) -> bool:
    """Return whether a customer wrote the field `key` of a JSON object.

    They did if the object names them as its author, or if the key is one like `gift_message`.
    """
    author_fields = [value for name, value in record.items() if _AUTHOR_FIELD.search(json_records.name_as_words(name))]
    for author in json_records.scalars(author_fields):
        if json_records.name_as_words(str(author)) in _NAMES_FOR_THE_CUSTOMER:
            return True
    label = key
    if key == "value":  # as in {"name": "Gift message", "value": "Happy birthday"}
        label = str(record.get("name", record.get("key", key)))
    return bool(_CUSTOMERS_FIELD.search(json_records.name_as_words(label)))


def map_texts(value: Any, change: TextChange, key: str = "", record: Any = None) -> Any:
    """Return a copy of parsed JSON with each text, at any depth, replaced by what `change` gives.

    `change` is called with the text's key, the text, and the object that holds it. `key` and
    `record` are those of `value` itself, and are only for the recursion.
    """
    if isinstance(value, dict):
        return {name: map_texts(inner, change, name, value) for name, inner in value.items()}
    if isinstance(value, list):
        return [map_texts(inner, change, key, record) for inner in value]
    if isinstance(value, str):
        return change(key, value, record or {})
    return value
