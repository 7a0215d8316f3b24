"""What is asked and what is expected: our own model-labelled scenarios, or LoCoMo's."""

import re
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from hindgate.adapters.files.json_rows import models
from hindgate.core import InputError
from hindgate.core.evidence import Note
from hindgate.core.values import Frozen, Words

_OURS = Path(__file__).with_name("scenarios.jsonl")
_EXACT_WORDS = 3
_FILLER = {"a", "an", "the", "and", "in", "on", "at", "to", "of", "his", "her", "their"}


class Scenario(Frozen):
    """Only `question` and the notes reach a model. Scenarios with the same `bank` share their notes.

    A right answer matches every `accept` pattern; with none, there is no answer to give.
    `elsewhere` is stored in another scope.
    """

    id: str
    family: str
    split: Literal["tuning", "test"]
    question: Words
    notes: tuple[Note, ...]
    elsewhere: tuple[Note, ...] = ()
    bank: str = ""
    advice: bool = False
    accept: tuple[str, ...] = ()
    reject: tuple[str, ...] = ()


def _session_time(text: object) -> datetime:
    return datetime.strptime(str(text), "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)


class _Fact(BaseModel):
    conversation: str
    text: Words
    date: Annotated[datetime, BeforeValidator(_session_time)]


class _Question(BaseModel):
    conversation: str
    id: str
    question: Words
    category: str
    answerable: bool
    answers: list[str]


def ours(split: str) -> list[Scenario]:
    """Families take turns in the file, so the first few are a fair sample."""
    if split not in ("test", "tuning", "all"):
        raise InputError(f"there is no split {split!r}; choose test, tuning or all")
    return [scenario for scenario in models(_OURS, Scenario) if split in (scenario.split, "all")]


def locomo(folder: Path) -> list[Scenario]:
    """The questions that patterns can grade: the unanswerable, and those with a short exact answer."""
    banks: dict[str, list[Note]] = {}
    for fact in models(folder / "facts.jsonl", _Fact):
        banks.setdefault(fact.conversation, []).append(Note(text=fact.text, at=fact.date))
    kinds: dict[tuple[str, str], list[Scenario]] = {}
    for asked in models(folder / "questions.jsonl", _Question):
        answer = asked.answers[0] if asked.answerable and asked.answers else ""
        words = [word for word in re.findall(r"\w+", answer.lower()) if word not in _FILLER]
        if asked.answerable and not 0 < len(words) <= _EXACT_WORDS:
            continue
        if asked.conversation not in banks:
            raise InputError(f"{asked.id}: facts.jsonl has nothing of {asked.conversation}; add its facts")
        scenario = Scenario(
            id=asked.id,
            family=asked.category,
            split="test",
            question=asked.question,
            notes=tuple(banks[asked.conversation]),
            bank=asked.conversation,
            accept=tuple(rf"\b{word.removesuffix('s') or word}s?\b" for word in words),
        )
        kinds.setdefault((asked.conversation, asked.category), []).append(scenario)
    return [scenario for turn in zip_longest(*kinds.values()) for scenario in turn if scenario]
