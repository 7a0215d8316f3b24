"""Lays out the evidence in the chat judge's prompts, in the same way for a draft and for a write."""

import json
import re
from collections.abc import Mapping, Sequence

from hindgate.adapters.chat import prompts
from hindgate.adapters.tools.results import storable_text
from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.values import Json, Turn

# A JSON string, as group 1, or the white space between strings.
_STRING_OR_SPACE = re.compile(r'("(?:[^"\\]|\\.)*+")|\s+')
# What starts an entry of a prompt: "[s1] ", "[u2] customer: " or "agent: ".
_LABEL = re.compile(r"\s*(?:\[[a-z]\d+\]\s*)?(?:(?:customer|agent):\s*)?")
_MOST_CHARS = 500


def evidence_sections(
    instructions: Sequence[Evidence], conversation: Sequence[Evidence | Turn], notes: Sequence[Evidence]
) -> dict[str, list[str]]:
    """Return a prompt's entries for the evidence, by heading. What changes least comes first."""
    return {
        "Instructions": [f"[{item.id}] {indented(item.text)}" for item in instructions],
        "Conversation": [_turn_text(turn) for turn in conversation],
        "Notes": [_note_line(item) for item in notes],
    }


def under_headings(sections: Mapping[str, Sequence[str]]) -> str:
    """Return a prompt's text: each heading that has entries, with those entries under it."""
    lines = []
    for title, entries in sections.items():
        if entries:
            lines += [f"# {title}", *entries]
    return "\n".join(lines)


def call_text(call: Call) -> str:
    """Return a call as a prompt shows it: `refund({"order_id":"W1"})`."""
    return f"{call.name}({_as_json(call.args)})"


def call_lines(call: Call, description: str) -> list[str]:
    """Return the lines of a prompt's "Proposed call": the call, and its description if it has one."""
    lines = [call_text(call)]
    if description:
        lines.append(f"In words: {description}")
    return [indented(line) for line in lines]


def record_lines(record: Json) -> list[str]:
    """Return the lines of a prompt's "Current record". An empty record has none."""
    return [indented(_as_json(record))] if record else []


def _as_json(value: Json) -> str:
    """Return arguments or a record as JSON with no needless space."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def indented(text: str) -> str:
    """Return a text with all lines but the first indented, and no blank line or special token.

    Then only our own labels start a line of the prompt, so no text can pose as another item.
    """
    lines = text.replace("<|", "< |").splitlines()
    return "\n ".join(line for line in lines if line.strip())


def _note_line(item: Evidence) -> str:
    """Return the prompt's line for a memory, or for the clock, which a given date outranks."""
    line = prompts.evidence_line(item)
    return f"{line} A present date given above outranks this." if item.origin == "clock" else line


def _turn_text(turn: Evidence | Turn) -> str:
    """Return the prompt's text for a reply, a customer's message, or a call with its result."""
    if isinstance(turn, Turn):
        return f"agent: {indented(turn.text)}"
    if turn.call is None:
        return f"[{turn.id}] customer: {indented(turn.text)}"
    call_and_result = f"{call_text(turn.call)} gave: {_compact_json(turn.text)}"
    return f"[{turn.id}] {indented(call_and_result)}"


def _compact_json(result: str) -> str:
    """Return a JSON object or list with no spaces between its parts, and its letters unescaped.

    Its numbers stay as they were written. Any other text is unchanged. This saves tokens in the
    prompt.
    """

    def unescape_or_drop(match: re.Match[str]) -> str:
        if string := match[1]:
            return storable_text(json.dumps(json.loads(string), ensure_ascii=False))
        return ""

    try:
        if not isinstance(json.loads(result), dict | list):
            return result
        return _STRING_OR_SPACE.sub(unescape_or_drop, result)
    except (ValueError, RecursionError):
        return result


def without_label(quote: str) -> str:
    """Return a model's quotation without the label, such as "[s1] ", that only the prompt has."""
    return _LABEL.sub("", quote, count=1)


def short_text(text: str | None) -> str:
    """Return a text of the model's, cut short and fit to be stored. None gives ""."""
    return storable_text(text or "")[:_MOST_CHARS]
