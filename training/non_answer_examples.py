"""Examples of sentences that sound agreeable and agree to nothing: see `adapters/judges/words/non_answers.py`."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from hindgate.adapters.judges.words import consent, non_answers
from hindgate.evals.benchmarks.consent import sets
from training.sources import Example, held_back, tables

Lists = dict[str, list[str]]
_VARIANTS = 4  # of each sentence, with other words around it
_LONG = 25


def _example(label: str, *pieces: str, back: bool = False) -> Example:
    text = re.sub("[{}]", "", ", ".join(piece.rstrip(".!\u3002") for piece in pieces if piece))
    return Example((" ".join(consent.parts(text)),), (label,), back)


def _stances() -> dict[str, Lists]:
    """The rows of the stance model, by language."""
    by_language: dict[str, Lists] = {}
    for _, table in tables("consent"):
        for language, lists in ({"en": table} if "agrees" in table else table).items():
            for stance, texts in lists.items():
                by_language.setdefault(language, {}).setdefault(stance, []).extend(texts)
    return by_language


def _of_language(lists: Lists, stances: Lists, chance: random.Random) -> Iterator[Example]:
    def sometimes(name: str) -> str:
        return chance.choice([chance.choice(lists[name]), ""])

    def variants(label: str, text: str) -> Iterator[Example]:
        """An "ok" before a sentence and a "thanks" after it change nothing."""
        is_held_back = held_back(text, 10) and len(text) > _LONG
        yield _example(label, text, back=is_held_back)
        if not is_held_back:
            yield from (_example(label, sometimes("okays"), text, sometimes("thanks")) for _ in range(_VARIANTS))

    for label in ("declines", "acknowledges"):
        for text in lists[label]:
            yield from variants(label, text)
            yield _example(label, text, chance.choice(lists["okays"]))
    for text in lists["automatic"]:
        yield from [_example("automatic", text)] * 3
        yield _example("automatic", text, chance.choice(lists["automatic"]))
    for text in (*lists["okays"], *lists["thanks"]):
        yield from [_example("other", text)] * 2
    for text in lists["okays"]:
        yield from (_example("other", text, chance.choice(lists["thanks"])) for _ in range(2))
    for text in (*lists["go_aheads"], *lists["consents"]):
        yield from variants("goes_ahead", text)
    for text in lists["acknowledges"]:
        for go_aheads in (lists["go_aheads"], lists["go_aheads"], stances["restates"]):
            yield _example("goes_ahead", sometimes("okays"), text, chance.choice(go_aheads))
    for text in (*lists["declines"], *lists["automatic"]):
        if chance.random() < 0.3:
            yield _example("goes_ahead", chance.choice(lists["go_aheads"]), text)

    # A sentence that is in the lists above has its label from there.
    listed = {frozenset(non_answers.features(text)) for texts in lists.values() for text in texts}
    for stance, label in (
        ("agrees", "goes_ahead"),
        ("restates", "goes_ahead"),
        ("specifies", "other"),
        ("aside", "other"),
    ):
        for text in stances[stance]:
            if frozenset(non_answers.features(text)) not in listed:
                yield _example(label, text, back=held_back(text, 10) and len(text) > _LONG)


def examples(data: Path) -> list[Example]:
    chance, stances = random.Random(0), _stances()
    found: list[Example] = []
    for _, table in tables("consent/non_answers"):
        for language, lists in table.items():
            found += _of_language(lists, stances[language], chance)
    for answer in sets.recorded(data):
        if answer.label == "consent":
            back = sets.is_held_back(answer.group)
            found += [Example((part,), ("goes_ahead", "other"), back) for part in consent.parts(answer.message)]
    return found
