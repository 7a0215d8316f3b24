"""Which calls could bear out a sentence that reports an action."""

import re
from collections.abc import Sequence

from hindgate.core import records
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Question
from hindgate.core.records import has, words

# Only the agent's own doing needs a call that changed something. Records and history may report the rest.
_FIRST_PERSON = re.compile(r"\bI\b")


def _subject(item: Evidence) -> str | None:
    """The id of the record that a call was about."""
    assert item.call
    given, result = records.tree(item.call.args), records.read(item.text)
    ids = (result.ids if result else ()) or given.ids
    return words(str(ids[0][1])) if ids else None


def _touches(item: Evidence, id: str) -> bool:
    assert item.call
    return _subject(item) == id or has(words(str(item.call.args)), id)


def questions(text: str, context: Sequence[str], evidence: Sequence[Evidence]) -> list[Question]:
    """One `performed` question for each record that the sentence names. One with no evidence cannot be a yes."""
    own_doing = bool(_FIRST_PERSON.search(text))
    calls = [item for item in evidence if item.call]
    done = [item for item in calls if item.status == "executed" and not (own_doing and item.write is False)]
    history = [
        item
        for item in evidence
        if item.origin in ("memory", "user") and not item.superseded_by and item.status not in ("failed", "proposed")
        if not own_doing or item.kind == "outcome"
    ]
    subjects = dict.fromkeys(id for id in map(_subject, calls) if id and len(id) > 2)

    def about(*ids: str) -> list[Evidence]:
        return [item for item in done if any(_touches(item, id) for id in ids)]

    if named := [id for id in subjects if has(words(text), id)]:
        groups = [about(id) for id in named]
    elif named := next(filter(None, ([id for id in subjects if has(words(line), id)] for line in context)), []):
        groups = [about(*named)]
    else:  # with nothing to say which record is meant, a tool whose latest call failed has not done its work
        latest = {item.call.name: item.status for item in calls if item.call}
        groups = [[item for item in done if item.call and latest[item.call.name] == "executed"]]
    return [
        Question(kind="performed", text=text, context=tuple(context), evidence=tuple(i.id for i in (*history, *group)))
        for group in groups
    ]
