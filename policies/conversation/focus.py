"""The part of a long thread that the narrow questions before a draft are asked about. Review reads all of it."""

import itertools
from collections.abc import Sequence

from hindgate.core.case import Request
from hindgate.core.evidence import Evidence
from hindgate.core.text.sentences import closest, sentences, terms

_TURNS = 12
_CHARS = 40_000
_CLOSEST = 4


def lately(request: Request) -> Request:
    """The request with only its last six exchanges."""
    return request.model_copy(update={"dialogue": request.dialogue[-_TURNS:]})


def on(subject: str, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Of the thread's results and words, the message, those closest to the subject, then the newest that fit."""
    thread = [item for item in evidence if item.origin in ("tool", "user")]
    if sum(len(item.text) for item in thread) <= _CHARS:
        return tuple(evidence)
    results, said = ([item for item in reversed(thread) if item.origin == origin] for origin in ("tool", "user"))
    near = [results[place] for place in closest(subject, [item.text for item in results], _CLOSEST)]
    newest = filter(None, itertools.chain.from_iterable(itertools.zip_longest(said, results)))
    room, left_out = _CHARS, set()
    for id, item in {item.id: item for item in (*said[:1], *near, *newest)}.items():
        if len(item.text) <= room:
            room -= len(item.text)
        else:
            left_out.add(id)
    return tuple(item for item in evidence if item.id not in left_out)


def may_answer(message: str, evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Where an answer to the message could stand. A bare question or a bare role holds none."""

    def tells(item: Evidence) -> bool:
        if item.origin == "user":
            return len(sentences(item.text)) > 1 or not (item.text == message or item.text.endswith("?"))
        if item.origin == "instructions":
            return not all(sentence.startswith("You ") for sentence in sentences(item.text))
        return item.origin != "clock" or bool(terms(message) & terms("today date"))

    return on(message, [item for item in evidence if tells(item)])
