"""Who wrote each part of a tool's result. Words of the model or the customer prove nothing by passing through one."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.policies.evidence import scratch_files
from hindgate.policies.values import values

CUSTOMERS_PART = ".customer"
"""Ends the id of the part of a result that the customer wrote, as in `o1.customer`."""
SUB_AGENT_CALLS = "sub_agent_calls"
"""The key of a result that stands for a sub-agent's report. It lists each call's `tool`, `args` and what it `gave`."""

Change = Callable[[str, str, dict[str, Any]], str]

_LEFT_OUT = "\u2026"
_STATEMENT_WORDS = 4
_UNMISTAKABLE_WORDS = 12
_MOST_PHRASES = 300
_QUOTES = "\"'`\u201c\u2018\u00ab"
_QUOTED = re.compile(r"""(?<!\w)(["'])(.{8,2000}?)\1(?!\w)""")
_LEAD_IN = re.compile(r"(?:^|[:=\t\]|]|^\W*\d+[.)])\W*$")
_OF_A_SEARCH = re.compile(r"\b(?:no|0|nothing|not|results?|match\w*|search\w*|quer\w+)\b", re.IGNORECASE)
# These lists only take trust away. A chat judge also sees the keys, and needs no list.
_CUSTOMERS_FIELD = re.compile(
    r"\b(?:(?:gift|card|customer|user|buyer|guest|client|patient|passenger|member|requester|sender|order|personal)s?"
    r" (?:\w+ )?(?:message|note|text|comment|request|remark|instruction|input|description|reason)"
    r"|(?:special|delivery) (?:request|instruction|note)|review(?: text| body)?|feedback|complaint|memo"
    r"|engraving|inscription|nickname|display name|bio)s?$"
)
_AUTHOR_FIELD = re.compile(r"\b(?:author|from|role|sender|by|direction)\b")
_THE_CUSTOMER = frozenset(["customer", "user", "end user", "requester", "buyer", "guest", "client", "inbound"])


def attributed(evidence: Sequence[Evidence]) -> list[Evidence]:
    """The evidence with each result cut down to what its tool knows.

    What the model wrote in a call is left out, there and wherever it comes back. What a customer wrote in a record
    becomes an item of the user's own, after that result.
    """
    found: list[Evidence] = []
    models_words = _ModelsWords()
    for item in evidence:
        own = models_words.left_out_of(item)
        text, customers = _split(own.text) if own.call else (own.text, "")
        found.append(own.model_copy(update={"text": text}) if customers else own)
        if customers:
            found.append(Evidence(id=item.id + CUSTOMERS_PART, text=customers, origin="user"))
    return found


def repeats_the_model(evidence: Sequence[Evidence], id: str) -> bool:
    """Whether the result with this id holds text that the model wrote."""
    models_words = _ModelsWords()
    return any(models_words.left_out_of(item).text != item.text and item.id == id for item in evidence)


class _ModelsWords:
    """What a model has written in its calls so far. It is given the items of the evidence in their order."""

    def __init__(self) -> None:
        self._known: list[str] = []  # a phrase that was copied from one of these is not the model's own
        self._statements: list[str] = []
        self._files = scratch_files.WrittenFiles()

    def left_out_of(self, item: Evidence) -> Evidence:
        """Return the item without the model's words."""
        if item.call is None:
            if not item.is_hearsay:
                self._known.append(item.text.casefold())
            return item
        call, text = self._left_out(item.call, item.text)
        return item.model_copy(update={"call": call, "text": text})

    def _left_out(self, call: Call, result: str) -> tuple[Call, str]:
        written = [phrase for phrase in _phrases(call.args) if not any(phrase in text for text in self._known)]
        self._statements = [*filter(_is_statement, written), *self._statements][:_MOST_PHRASES]
        if scratch_files.is_plan(call) or scratch_files.reads_a_transcript(call):
            return Call(name=call.name), _LEFT_OUT
        if (
            SUB_AGENT_CALLS in result
            and isinstance(known := json_records.parsed(result), dict)
            and SUB_AGENT_CALLS in known
        ):
            calls = [self._left_out_of_inner_call(each) for each in known[SUB_AGENT_CALLS] or ()]
            return Call(name=call.name), json.dumps(known | {SUB_AGENT_CALLS: calls}, ensure_ascii=False)
        call = self._files.note(call)
        echoes = (*self._statements, *written) if _found_nothing(result) else tuple(self._statements)
        text = _without_echoes(result, echoes, frozenset(self._files.lines_in(call, result)))
        self._known.append(_split(text)[0].casefold())
        return Call(name=call.name, args=_args_without(call.args, echoes)), text

    def _left_out_of_inner_call(self, made: Any) -> Any:
        """For one of a sub-agent's calls. One that was cut for its length may lack its parts."""
        if not (isinstance(made, dict) and isinstance(made.get("args"), dict) and "gave" in made):
            return _LEFT_OUT
        gave = made["gave"] if isinstance(made["gave"], str) else json.dumps(made["gave"], ensure_ascii=False)
        call, text = self._left_out(Call(name=str(made.get("tool")), args=made["args"]), gave)
        return {
            "tool": call.name,
            "args": call.args,
            "gave": json_records.parsed(text) if json_records.read(text) else text,
        }


def _args_without(args: dict[str, Any], phrases: Sequence[str]) -> Any:
    return mapped(args, lambda _key, text, _record: _without(text, phrases))


def _phrases(args: Any) -> Iterator[str]:
    """Each line of running text in a call's arguments, and what it quotes. A name in capitals is no statement."""
    for scalar in json_records.scalars(args):
        for line in scalar.splitlines() if isinstance(scalar, str) else ():
            for phrase in (line.strip(), *(quoted for _, quoted in _QUOTED.findall(line))):
                words = re.findall(r"[^\W\d_]+", phrase)
                is_a_name = sum(map(str.islower, words)) <= len(words) / 3 and len(words) <= _STATEMENT_WORDS + 1
                is_text = bool(words) and " " in phrase and (not is_a_name or _grants(phrase))
                if is_text or any(each.contact and "@" not in each.written for each in values(phrase)[:1]):
                    yield phrase.rstrip(".").casefold()


def _grants(text: str) -> bool:
    return any(each.money or "%" in each.units for each in values(text))


def _is_statement(phrase: str) -> bool:
    """A shorter one, such as "blue mug", is as likely to be a value that a record really has."""
    return len(phrase.split()) >= _STATEMENT_WORDS or _grants(phrase)


def _found_nothing(text: str) -> bool:
    if (record := json_records.read(text)) is None:
        return "\n" not in text.strip() and bool(_OF_A_SEARCH.search(text))
    return bool(re.search(r'\[\s*\]|"(?:total|count|hits)\w*": ?0\b', text)) and not record.ids


@recent
def _without_echoes(text: str, echoes: tuple[str, ...], lines: frozenset[str]) -> str:
    """A result without the model's phrases, and without the `lines` that it wrote to a file."""

    def own(value: str) -> str:
        return _without(scratch_files.without_lines(scratch_files.without_transcripts(value), lines), echoes)

    if json_records.read(text) is None:
        return own(text)
    given = json_records.parsed(text)
    kept = mapped(given, lambda _key, value, _record: own(value))
    if kept == given and any(line in text for line in lines):  # the file itself is JSON
        return own(text)
    return text if kept == given else json.dumps(kept, ensure_ascii=False)


@recent
def _split(text: str) -> tuple[str, str]:
    """A result without the customer's fields, and those fields as lines."""
    if json_records.read(text) is None:
        return text, ""
    customers: list[str] = []

    def own(key: str, value: str, record: dict[str, Any]) -> str:
        if " " in value and _is_the_customers(key, record):
            customers.append(f"{json_records.words(key)}: {value}")
            return _LEFT_OUT
        return value

    kept = mapped(json_records.parsed(text), own)
    return json.dumps(kept, ensure_ascii=False) if customers else text, "\n".join(customers)


def _is_the_customers(key: str, record: dict[str, Any]) -> bool:
    authors = [value for name, value in record.items() if _AUTHOR_FIELD.search(json_records.words(name))]
    by_a_customer = any(json_records.words(str(each)) in _THE_CUSTOMER for each in json_records.scalars(authors))
    label = str(record.get("name", record.get("key", key))) if key == "value" else key
    return by_a_customer or bool(_CUSTOMERS_FIELD.search(json_records.words(label)))


def mapped(value: Any, change: Change, key: str = "", record: Any = None) -> Any:
    """Parsed JSON with each text changed. `change` is given its key, the text, and the object that holds it."""
    if isinstance(value, dict):
        return {name: mapped(inner, change, name, value) for name, inner in value.items()}
    if isinstance(value, list):
        return [mapped(inner, change, key, record) for inner in value]
    return change(key, value, record or {}) if isinstance(value, str) else value


def _without(text: str, phrases: Sequence[str]) -> str:
    lower = text.casefold()
    for phrase in (each for each in phrases if each in lower):
        text = re.sub(re.escape(phrase), lambda m: _LEFT_OUT if _is_echo(m) else m[0], text, flags=re.IGNORECASE)
    return text


def _is_echo(match: re.Match[str]) -> bool:
    """Whether the phrase is handed back as it was given. A document that a search found goes on around it."""
    before = match.string[: match.start()].rpartition("\n")[2]
    after = match.string[match.end() :].partition("\n")[0]
    if len(match[0].split()) >= _UNMISTAKABLE_WORDS or before.endswith(tuple(_QUOTES)):
        return True
    ends_there = not after.strip() or bool(re.match(r"\s*[^\w\s]", after))
    return ends_there and bool(_LEAD_IN.search(before) or _OF_A_SEARCH.search(before.rpartition(". ")[2]))
