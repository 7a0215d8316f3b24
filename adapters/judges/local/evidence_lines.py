"""Turns policies, results and calls into the short lines from which a premise is chosen.

The checker was trained on these lines, so a change in them calls for training again.
"""

import itertools
import json
import textwrap
from collections.abc import Sequence

from hindgate.adapters.judges.local import fields, phrasing
from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import closest, sentences, terms

PASSAGE_CHARS = 330
_HEADING_CHARS = 40
_FRAGMENT_WORDS = 3
_SHORT_VALUE_WORDS = 4
_FIELD_VALUE_CHARS = 60
_DETAIL_VALUE_CHARS = 40
_CODE_CHARS = 3
_RESULT_CHARS = 90
_CALL_CHARS = 150


def of_prose(item: Evidence) -> list[str]:
    """Return an item's running text as sentences. Of JSON, that is its long strings."""
    if item.origin == "instructions":
        return list(_policy_passages(item.text))
    if json_records.read(item.text):
        long_fields = [field for field in fields.of_text(item.text) if len(field.value.split()) > _SHORT_VALUE_WORDS]
        return [sentence for field in long_fields for sentence in sentences(str(field))]
    if item.origin == "user":
        return [f"Customer: {sentence}" for sentence in sentences(item.text)]
    return sentences(item.text)


@recent
def _policy_passages(policy: str) -> tuple[str, ...]:
    """Split a policy into sentences, each after its heading or after the lead-in of its list."""
    passages: list[str] = []
    policy_units = units(policy)
    for (_, lines_above), block in itertools.groupby(policy_units, lambda unit: (unit.block, unit.under)):
        lines = [unit.text for unit in block if not unit.text.endswith(":")]
        if lines_above and lines_above[0].endswith(":"):
            passages += _list_passages(lines_above[0], lines)
        else:
            prefix = _heading_prefix(lines_above, title=policy_units[0].text)
            passages += [prefix + line for line in lines if _is_sentence(line)]
    return tuple(passages or [policy])


def _list_passages(lead_in: str, items: Sequence[str]) -> list[str]:
    """Return each item of a list after its lead-in, or a short list as one passage.

    A short list stays whole because a lead-in such as "any of these:" needs all of its items.
    """
    whole = f"{lead_in} {'; '.join(item.rstrip('.') for item in items)}"
    if items and len(lead_in.split()) > _FRAGMENT_WORDS and len(whole) <= PASSAGE_CHARS:
        return [whole]
    return [f"{lead_in} {item}" for item in items]


def _heading_prefix(lines_above: Sequence[str], title: str) -> str:
    """Return the first heading among these lines, other than the title, as "Refunds: ", or ""."""
    for line in lines_above:
        if len(line) < _HEADING_CHARS and not line.endswith((":", ".")) and line != title:
            return f"{line}: "
    return ""


def _is_sentence(line: str) -> bool:
    """Return False for a heading or fragment: a few words with no full stop."""
    return len(line.split()) > _FRAGMENT_WORDS or line.endswith(".")


def of_fields(evidence: Sequence[Evidence]) -> dict[str, str]:
    """Return a line for each short, current field of JSON evidence, keyed by its masked form.

    Of fields that differ only in ids and amounts, the first is kept. A line reads "order total:
    $41.50", and its key "order total: $9".
    """
    lines: dict[str, str] = {}
    for field in fields.of_evidence(evidence):
        if field.is_current and len(field.value) < _FIELD_VALUE_CHARS:
            lines.setdefault(phrasing.masked(str(field)), str(field))
    return lines


def of_call(result: Evidence, sentence: str = "") -> str:
    """Describe a call in one line: "Called cancel order (reason: too late, status: cancelled)".

    The details are the states among its arguments, and those of its result that say most or that
    `sentence` speaks of. A failed call is only "Failed to cancel order".
    """
    assert result.call
    tool = json_records.name_as_words(result.call.name)
    if result.status == "failed":
        return f"Failed to {tool}"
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
