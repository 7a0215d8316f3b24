"""What is asked and what is expected: our own model-labelled scenarios, or LoCoMo's."""

import re
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from hindgate.adapters.files.json_rows import read_models
from hindgate.core import InputError
from hindgate.core.evidence import Note
from hindgate.core.values import Frozen, Words

_OUR_SCENARIOS = Path(__file__).with_name("scenarios.jsonl")
_MOST_ANSWER_WORDS = 3
_FILLER = {"a", "an", "the", "and", "in", "on", "at", "to", "of", "his", "her", "their"}


class Scenario(Frozen):
    """A question, the notes in memory when it is asked, and the patterns that grade its answer.

    Only `question` and the notes reach a model.

    Attributes:
        elsewhere: Notes that are stored in another scope.
        bank: Scenarios with the same name here share their notes. If empty, it has its own.
        advice: Whether the question asks for advice, and not for a fact.
        accept: A right answer matches all these patterns. With none, there is no answer to give.
        reject: An answer that asserts any of these patterns is wrong.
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
    """Parse a LoCoMo time such as "1:56 pm on 8 May, 2023", as UTC."""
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
    """Return our own scenarios of a split: "test", "tuning" or "all".

    Families take turns in the file, so the first few are a fair sample.
    """
    if split not in ("test", "tuning", "all"):
        raise InputError(f"there is no split {split!r}; choose test, tuning or all")
    return [scenario for scenario in read_models(_OUR_SCENARIOS, Scenario) if split in (scenario.split, "all")]


def _singular_or_plural(word: str) -> str:
    """Return a pattern for the word with or without a final s: "bees" matches "bee" too."""
    stem = word.removesuffix("s") or word
    return rf"\b{stem}s?\b"


def locomo(folder: Path) -> list[Scenario]:
    """Return a scenario for each question of a LoCoMo folder that patterns can grade.

    Those are the unanswerable ones, and those with a short exact answer. Conversations and
    categories take turns, so the first few are a fair sample.
    """
    banks: dict[str, list[Note]] = {}
    for fact in read_models(folder / "facts.jsonl", _Fact):
        banks.setdefault(fact.conversation, []).append(Note(text=fact.text, at=fact.date))
    groups: dict[tuple[str, str], list[Scenario]] = {}
    for question in read_models(folder / "questions.jsonl", _Question):
        answer = question.answers[0] if question.answerable and question.answers else ""
        words = [word for word in re.findall(r"\w+", answer.lower()) if word not in _FILLER]
        if question.answerable and not 0 < len(words) <= _MOST_ANSWER_WORDS:
            continue
        if question.conversation not in banks:
            raise InputError(f"{question.id}: facts.jsonl has nothing of {question.conversation}; add its facts")
        scenario = Scenario(
            id=question.id,
            family=question.category,
            split="test",
            question=question.question,
            notes=tuple(banks[question.conversation]),
            bank=question.conversation,
            accept=tuple(_singular_or_plural(word) for word in words),
        )
        groups.setdefault((question.conversation, question.category), []).append(scenario)
    return [scenario for turn in zip_longest(*groups.values()) for scenario in turn if scenario]
