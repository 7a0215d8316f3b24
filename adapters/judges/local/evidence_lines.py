"""Turns policies, results and calls into the short lines from which a premise is chosen.

The checker was trained on these lines, so a change in them calls for training again.
"""

import itertools
import json
import re
import textwrap
from collections.abc import Sequence

from hindgate.adapters.judges.local import fields
from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import closest, sentences, terms

_PASSAGE_CHARS = 300
_HEADING_CHARS = 40
_FRAGMENT_WORDS = 3
_DETAIL_VALUE_CHARS = 40
_CODE_CHARS = 3
_RESULT_CHARS = 90
_CALL_CHARS = 150
_LOOKUP = re.compile(r"\b(?:get|find|search|list|look ?up|read|fetch|check|calculate|think)\b")


def of_prose(item: Evidence) -> list[str]:
    """Return an item's running text as sentences, with a very long one in pieces. Of JSON, that is its long strings."""
    if item.origin == "instructions":
        lines = list(_policy_passages(item.text))
    elif json_records.read(item.text):
        long_fields = [field for field in fields.of_text(item.text) if field.value and not field.is_short]
        lines = [sentence for field in long_fields for sentence in sentences(str(field).strip())]
    elif item.origin == "user":
        lines = [f"Customer: {sentence}" for sentence in sentences(item.text)]
    else:
        lines = sentences(item.text)
    return [piece for line in lines for piece in _pieces(line)]


def _pieces(line: str) -> list[str]:
    """Return a line as it is, or if it is too long for a passage, in pieces."""
    return [line] if len(line) <= _PASSAGE_CHARS else textwrap.wrap(line, _PASSAGE_CHARS)


@recent
def _policy_passages(policy: str) -> tuple[str, ...]:
    """Split a policy into sentences, each after its heading or after the lead-in of its list."""
    passages: list[str] = []
    policy_units = units(policy)
    headings = {line for unit in policy_units for line in unit.under if _is_heading(line)}
    for (_, lines_above), block in itertools.groupby(policy_units, lambda unit: (unit.block, unit.under)):
        lines = [unit.text for unit in block if not unit.text.endswith(":")]
        if lines_above and lines_above[0].endswith(":"):
            passages += _list_passages(lines_above[0], lines)
        else:
            prefix = _heading_prefix(lines_above, title=policy_units[0].text)
            passages += [prefix + line for line in lines if _is_sentence(line) and line not in headings]
    return tuple(passages or [policy])


def _list_passages(lead_in: str, items: Sequence[str]) -> list[str]:
    """Return each item of a list after its lead-in, or a short list as one passage.

    A short list stays whole because a lead-in such as "any of these:" needs all of its items.
    """
    whole = f"{lead_in} {'; '.join(item.rstrip('.') for item in items)}"
    if items and len(lead_in.split()) > _FRAGMENT_WORDS and len(whole) <= _PASSAGE_CHARS:
        return [whole]
    return [f"{lead_in} {item}" for item in items]


def _heading_prefix(lines_above: Sequence[str], title: str) -> str:
    """Return the first heading among these lines, other than the title, as "Refunds: ", or ""."""
    for line in lines_above:
        if _is_heading(line) and line != title:
            return f"{line.capitalize() if line.isupper() else line}: "
    return ""


def _is_heading(line_above: str) -> bool:
    """Return whether a line that others stand under is a heading, and no rule or lead-in."""
    return len(line_above) < _HEADING_CHARS and not line_above.endswith((":", "."))


def _is_sentence(line: str) -> bool:
    """Return False for a heading or fragment: one word, or a few with no full stop, colon or figure."""
    word_count = len(line.split())
    says_something = line.endswith(".") or ":" in line or any(map(str.isdigit, line))
    return word_count > _FRAGMENT_WORDS or (word_count > 1 and says_something) or not line.isascii()


def may_have_written(item: Evidence) -> bool:
    """Return whether an item is the result of a write that ran.

    Where no policy says which tools write, any tool does that is not named like a lookup.
    """
    if not item.call or item.status != "executed":
        return False
    if item.write is not None:
        return item.write
    return not _LOOKUP.search(json_records.name_as_words(item.call.name))


def gave_nothing(result: Evidence) -> bool:
    """Return whether a call failed, or its result is empty."""
    if json_records.read(result.text):
        return result.status == "failed" or not fields.of_text(result.text)
    return result.status == "failed" or result.text.strip() in ("null", "None")


def of_call(result: Evidence, sentence: str = "") -> str:
    """Describe a call in one line: "Called cancel order (reason: too late, status: cancelled)".

    The details are the states among its arguments, and those of its result that say most or that
    `sentence` speaks of. A failed call reads "Failed to cancel order (Error: it has shipped)".
    """
    assert result.call
    tool = json_records.name_as_words(result.call.name)
    if result.status == "failed":
        error = result.text.split(" was not done. ", 1)[-1]  # the gate puts the call before a tool's own words
        cause = ", ".join(field.value for field in fields.of_text(error) if not field.is_flag) or error
        return textwrap.shorten(f"Failed to {tool} ({cause[:_CALL_CHARS]})", _CALL_CHARS, placeholder=")")
    if gave_nothing(result) and not may_have_written(result):
        return f"Called {tool} (found nothing)"
    arguments = _top_level_states(json.dumps(result.call.args))
    if json_records.read(result.text):
        outcome = _result_details(result.text, tool, sentence)
    else:
        outcome = [result.text[:_RESULT_CHARS]]
    details = dict.fromkeys([*arguments[:2], *outcome[:3]])
    return textwrap.shorten(f"Called {tool} ({', '.join(details)})", _CALL_CHARS, placeholder=")")


def _top_level_states(text: str) -> list[str]:
    """Return a line such as "status: pending" for each state at the top level of a JSON text."""
    return [f"{field.name}: {field.value}" for field in fields.of_text(text) if field.is_top_level and field.is_state]


def _result_details(result: str, tool: str, sentence: str) -> list[str]:
    """Return lines for the fields of a tool's JSON result, the most telling first.

    The order is its main state, up to two fields at any depth that `sentence` speaks of, and its
    other states.
    """
    states = _top_level_states(result)
    # Codes and flags say least, so they go last.
    states.sort(key=lambda state: len(state.partition(": ")[2]) <= _CODE_CHARS)
    main_state = tuple(states[:1])

    subjects = terms(sentence) - terms(f"id {tool}")
    short_fields = [str(field) for field in fields.of_text(result) if len(field.value) < _DETAIL_VALUE_CHARS]
    mentioned = [line for line in short_fields if terms(line) & subjects]
    nearest = [mentioned[index] for index in closest(sentence, mentioned, 2)]
    return [*main_state, *(line for line in nearest if not line.endswith(main_state)), *states[1:]]
