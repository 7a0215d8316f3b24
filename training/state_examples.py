"""Make examples of whether a sentence goes against the states of the records, such as an order's status."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from hindgate.adapters.judges.local import premises
from hindgate.adapters.judges.local.nearness import Embed
from hindgate.adapters.judges.local.phrasing import masked
from hindgate.core import Question
from hindgate.core.text.json_records import has_phrase, name_as_words
from training import sources, statements
from training.sources import Example
from training.statements import Statement

_NO_CONFLICT = ("entailment", "neutral")
_MOST_SOUND_RECORDED = 1100
_MOST_SOUND_WRITTEN = 600
_STATE = re.compile(r'"(\w+)": "([a-z_]{4,})"')


def examples(data: Path, embed: Embed) -> list[Example]:
    """Return the (states, sentence) examples for the `states` model, from the rows and the data folder."""
    results = [
        *_recorded_examples(sources.labelled_replies(data), embed),
        *_written_examples(embed),
        *_listed_examples(),
    ]
    return list(dict.fromkeys(results))


def _examples(chosen: Iterable[Statement], embed: Embed, held_back: bool = False) -> Iterator[Example]:
    """Yield the example of each statement that the judge would read beside some states."""
    for draft, unit, _, verdict in chosen:
        question = Question(kind="contradicts", text=unit.text, context=draft.contexts[unit])
        if premise := premises.of_states(question, draft.text, draft.evidence, embed):
            labels = ("contradiction",) if verdict == "contradicted" else _NO_CONFLICT
            yield Example((premise.text, premise.sentence), labels, held_back)


def _recorded_examples(replies: list[sources.LabelledReply], embed: Embed) -> Iterator[Example]:
    """Yield real sentences that give a state, as they stand and with that state changed, and some that give none."""
    values_by_key = statements.values_by_key(replies)
    others = {}
    for reply in replies:
        for statement in statements.of_reply(reply):
            if state := reply.states.get(statement.unit.text):
                yield from _examples([statement], embed)
                for changed, line in statements.with_other_states(statement, *state, values_by_key)[:2]:
                    yield from (example for example in _examples([changed], embed) if line in example.texts[0])
            elif statement.verdict == "supported":
                others[masked(statement.unit.text)] = statement
    for statement in statements.sample(list(others.values()), _MOST_SOUND_RECORDED):
        yield from _examples([statement], embed, held_back=sources.is_held_back(statement.draft.text, one_in=4))


def _written_examples(embed: Embed) -> Iterator[Example]:
    """Yield sound written sentences, and again with another state those that give a record's in its own words."""
    sound: list[Statement] = []
    for turn in sources.read_turns():
        good = statements.labelled(statements.build_draft(turn.messages, turn.reply), turn.good)
        if turn.held_back:
            yield from _examples(good, embed, held_back=True)
        else:
            sound += good
    written = statements.of_businesses(business for business, _ in sources.read_businesses())
    sound += [statement for statement in written if statement.verdict == "supported"]

    values: dict[str, set[str]] = defaultdict(set)
    for statement in sound:
        for key, value in _states_in(statement):
            values[key].add(value)
    for statement in sound:
        held_back = sources.is_held_back(statement.unit.text, one_in=10)
        words = name_as_words(statement.unit.text)
        given = [(key, value) for key, value in _states_in(statement) if has_phrase(words, name_as_words(value))]
        if statement.role == "record" and given:
            yield from _examples([statement], embed, held_back)
            for changed, line in statements.with_other_states(statement, *given[0], values)[:1]:
                yield from (example for example in _examples([changed], embed, held_back) if line in example.texts[0])
    yield from _examples(statements.sample(sound, _MOST_SOUND_WRITTEN), embed)


def _listed_examples() -> Iterator[Example]:
    """Yield the sentences of `rows/states/`, each with its lines. A tenth of the sentences are held back."""
    for _, table in sources.read_tables("states"):
        for row in table["states"]:
            premise = ". ".join(row["lines"]) + "."
            for key, labels in (("fits", _NO_CONFLICT), ("conflicts", ("contradiction",))):
                for sentence in row[key]:
                    yield Example((premise, masked(sentence)), labels, sources.is_held_back(sentence, one_in=10))


def _states_in(statement: Statement) -> list[tuple[str, str]]:
    """Return the key and value of each state in a statement's evidence, such as ("status", "on_hold")."""
    return [state for item in statement.draft.current_evidence for state in _STATE.findall(item.text)]
