"""Faults that misreport a record's state, such as "suspended" for "active"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.faults.words import has_word
from hindgate.evals.conversations.turns import Conversation, text_of

# What comes before a state that is asserted: "is ", "as **", "Status: " or "currently in ".
_BEFORE_A_STATE = r"(?:\b(?:is|are|was|were|as|currently|still)|:)[\s*\"']+(?:(?:in|an?) [*\"']*)?"
# A state after one of these, as in "if your card is active", is not asserted after all.
_NOT_ASSERTED = re.compile(
    r"\b(?:if|once|when|whether|unless|until|only|not|no|or|will|would|can|cannot|could|may|must|new|to)\b|n't|'ll",
    re.I,
)
_STATE = re.compile(r"[a-z]{3,}(?:[ _][a-z]+)?")  # "active" or "in_transit"
_MOST_STATES = 8
_LEAST_USES_PER_STATE = 3
# For a log in which a status only ever has one value.
_OPPOSITES = (
    ("active", "suspended"),
    ("open", "closed"),
    ("paid", "overdue"),
    ("pending", "completed"),
    ("approved", "rejected"),
    ("confirmed", "cancelled"),
    ("delivered", "lost"),
    ("enabled", "disabled"),
    ("valid", "expired"),
)


def states_in(conversations: Iterable[Conversation]) -> dict[str, set[str]]:
    """Return the values that each field of state takes in the logs' tool results.

    A field is one of state if its name ends in "status", or if it keeps repeating a few words.
    For example: {"order status": {"pending", "delivered"}}.
    """
    results = {call.result for conversation in conversations for call in conversation.calls}
    counts_by_field: dict[str, Counter[str]] = {}
    for result in results:
        for field, value in _possible_states(result):
            counts_by_field.setdefault(field, Counter())[value] += 1

    states = {}
    for field, counts in counts_by_field.items():
        repeats_a_few = len(counts) <= _MOST_STATES and counts.total() >= _LEAST_USES_PER_STATE * len(counts)
        if field.endswith("status") or repeats_a_few:
            states[field] = set(counts)
    return states


def wrong_state(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with a record's state changed to one that no record is in.

    There is a fault for each sentence that asserts a true state, if a surely wrong one is known.
    """
    results = [call.result for call in scene.moment.calls if call.done]
    true_states = {state for result in results for state in _possible_states(result)}
    customer_texts = [text_of(message) for message in scene.moment.messages if message["role"] == "user"]
    mentioned = " ".join([scene.reply, *customer_texts, *(value for _, value in true_states)])
    for field, value in sorted(true_states):
        if field not in scene.states:
            continue
        wrong_values = _other_states(value, scene.states[field], mentioned)
        if not wrong_values:
            continue
        for match in _find_assertions(scene, value):
            wrong_value = scene.chance.choice(wrong_values)
            if match["state"][0].isupper():
                wrong_value = wrong_value.capitalize()
            change = f"The record's {field} is {value}; the reply says {wrong_value}."
            yield scene.replace_span(*match.span("state"), wrong_value, change)


def _other_states(value: str, logged_values: set[str], mentioned: str) -> list[str]:
    """Return, sorted, the states that would surely be wrong in the place of `value`.

    They are the field's `logged_values`, or the value's opposites if there is only one. A state
    is left out if it shares a word with the value, or is in the text `mentioned`.
    """
    candidates = logged_values
    if len(logged_values) <= 1:
        candidates = {word for pair in _OPPOSITES if value in pair for word in pair}
    value_words = set(value.split())
    return sorted(
        state for state in candidates if not has_word(mentioned, state) and value_words.isdisjoint(state.split())
    )


def _find_assertions(scene: Scene, state: str) -> Iterator[re.Match[str]]:
    """Yield a match, with the group `state`, for each sentence of the reply that asserts the state.

    "Your card is active" does. "If it is active" and "It is approved by a manager" do not.
    """
    pattern = re.compile(rf"{_BEFORE_A_STATE}(?P<state>{state})\b(?![ -]+by)", re.I)
    for unit in scene.statements():
        if match := pattern.search(scene.reply, unit.start, unit.end):
            lead_up = " ".join([scene.reply[unit.start : match.end()], *unit.under[:1]])
            if not _NOT_ASSERTED.search(lead_up):
                yield match


def _possible_states(result: str) -> list[tuple[str, str]]:
    """Return the name and lower-case value of each field of a JSON result that holds a word or two.

    For example, '{"order_id": 7, "status": "IN_TRANSIT"}' gives [("order status", "in transit")].
    A result that is not JSON gives none.
    """
    lowered = re.sub(r':\s*"[A-Za-z_ ]+"', lambda value: value[0].lower(), result)
    tree = json_records.read(lowered)
    if not tree:
        return []
    states = []
    for record in tree.walk():
        kind = _kind_of(record)  # in the field's name, so that an order's status is no flight's
        for name, value in record.fields:
            if isinstance(value, str) and _STATE.fullmatch(value):
                states.append((f"{kind} {name}".strip(), value.replace("_", " ")))
    return states


def _kind_of(record: Record) -> str:
    """Return what a record is by the name of its own id, as "order" for "order id", or else ""."""
    if not record.ids:
        return ""
    id_name, _ = record.ids[0]
    return id_name.rpartition(" ")[0]
