"""Cuts a long thread down for the judge's questions before a draft. Review reads it all."""

import itertools
from collections.abc import Sequence

from hindgate.core.case import Request
from hindgate.core.evidence import Evidence
from hindgate.core.text.sentences import closest, sentences, terms

_MAX_TURNS = 12
_MAX_THREAD_CHARS = 40_000
_MAX_RELATED_RESULTS = 4


def with_recent_dialogue(request: Request) -> Request:
    """Return the request with its dialogue cut to the last twelve messages."""
    return request.model_copy(update={"dialogue": request.dialogue[-_MAX_TURNS:]})


def trim_evidence(subject: str, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Return the evidence with its tool results and user's words cut to 40,000 characters.

    Room goes first to the user's latest message, then to the results that share most words with
    `subject`, then to the newest items. Memories, instructions and the date always stay.
    """
    thread = [item for item in evidence if item.origin in ("tool", "user")]
    if sum(len(item.text) for item in thread) <= _MAX_THREAD_CHARS:
        return tuple(evidence)
    room = _MAX_THREAD_CHARS
    dropped_ids = set()
    for item in _rank_by_importance(subject, thread):
        if len(item.text) <= room:
            room -= len(item.text)
        else:
            dropped_ids.add(item.id)
    return tuple(item for item in evidence if item.id not in dropped_ids)


def _rank_by_importance(subject: str, thread: Sequence[Evidence]) -> list[Evidence]:
    """Return a thread's results and user's messages in the order in which they get room.

    The last message comes first, then the results nearest to `subject`, then the newest of each.
    """
    results = [item for item in reversed(thread) if item.origin == "tool"]
    user_items = [item for item in reversed(thread) if item.origin == "user"]
    related_indexes = closest(subject, [result.text for result in results], _MAX_RELATED_RESULTS)
    ranked = user_items[:1] + [results[index] for index in related_indexes]
    for pair in itertools.zip_longest(user_items, results):
        ranked += [item for item in pair if item is not None]
    return list({item.id: item for item in ranked}.values())


def select_possible_answers(message: str, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Return the items that could hold an answer to the message, cut down if the thread is long."""
    return trim_evidence(message, [item for item in evidence if _could_answer(item, message)])


def _could_answer(item: Evidence, message: str) -> bool:
    """Return whether an item could hold an answer to the user's message.

    A lone question cannot, nor the message itself if it is one sentence, nor instructions that only
    give a role ("You are a planner."). Today's date can if the message mentions it.
    """
    if item.origin == "user":
        is_only_asking = item.text == message or item.text.endswith("?")
        return len(sentences(item.text)) > 1 or not is_only_asking
    if item.origin == "instructions":
        return not all(sentence.startswith("You ") for sentence in sentences(item.text))
    if item.origin == "clock":
        return bool(terms(message) & terms("today date"))
    return True
