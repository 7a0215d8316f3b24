"""Make examples of whether a text is in English."""

import random
import re

from hindgate.adapters.judges.local.phrasing import masked
from training import sources
from training.sources import Example

_EACH = 1500
_FEWEST_CHARS = 8
_SLOPPY_CHANCE = 0.2


def examples() -> list[Example]:
    """Return the examples for the `language` model: customers' and agents' sentences, half of them in English."""
    texts: dict[str, set[str]] = {"english": set(), "other": set()}

    def add(language: str, sentences: list[str]) -> None:
        unmarked = (re.sub("[{}]", "", sentence) for sentence in sentences)
        texts["english" if language == "en" else "other"].update(
            text for text in map(masked, unmarked) if len(text) >= _FEWEST_CHARS
        )

    for language, texts_by_stance in sources.consent_rows():
        add(language, [text for stance in ("objects", "aside") for text in texts_by_stance.get(stance, ())])
    for turn in sources.read_turns():
        message = next(each["content"] for each in reversed(turn.messages) if each["role"] == "user")
        add(turn.language, [message, turn.good[-1].text])
    for _, table in sources.read_tables("sentences"):
        add("other", table.pop("foreign", []))
        add("en", [fact for note in table.pop("notes", ()) for fact in note["facts"]])
        add("en", [sentence.text for sentence in sources.labelled_sentences(table)][::4])

    rng = random.Random(0)
    return [
        Example((sources.sometimes_sloppy(text, _SLOPPY_CHANCE, rng),), (label,), sources.is_held_back(text, one_in=10))
        for label, candidates in texts.items()
        for text in rng.sample(sorted(candidates), min(_EACH, len(candidates)))
    ]
