"""Banks and questions: from LoCoMo's or MTRAG's files, or our own generated chains."""

import itertools
import random
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hindgate.adapters.files.json_rows import json_lines
from hindgate.core import InputError, Note, Turn

_AT = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Query:
    id: str
    group: str
    text: str
    gold: frozenset[str]
    history: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class Bank:
    """`covers` gives, for each document, the gold evidence that it stands for."""

    notes: list[Note]
    covers: dict[str, list[str]]
    queries: list[Query]


def read(folder: Path) -> list[Bank]:
    try:
        if (folder / "facts.jsonl").exists():
            return _locomo(folder)
        if (folder / "passages.jsonl").exists():
            return [_mtrag(folder)]
    except KeyError as missing:
        raise InputError(f"a row in {folder} lacks the field {missing}") from None
    raise InputError(f"{folder} needs questions.jsonl, with facts.jsonl or passages.jsonl")


def _locomo(folder: Path) -> list[Bank]:
    banks: dict[str, Bank] = defaultdict(lambda: Bank([], {}, []))
    for fact in json_lines(folder / "facts.jsonl"):
        banks[fact["conversation"]].notes.append(Note(text=fact["text"], document_id=fact["id"], at=_AT))
        banks[fact["conversation"]].covers[fact["id"]] = fact["evidence"]
    for row in json_lines(folder / "questions.jsonl"):
        if row["category"] in ("multi_hop", "single_hop") and row["evidence"]:
            query = Query(row["id"], row["category"], row["question"], frozenset(row["evidence"]))
            banks[row["conversation"]].queries.append(query)
    return list(banks.values())


def _mtrag(folder: Path) -> Bank:
    notes = [Note(text=row["text"], document_id=row["id"], at=_AT) for row in json_lines(folder / "passages.jsonl")]
    queries = [
        Query(
            row["id"],
            "follow_up",
            row["question"],
            frozenset(row["evidence"]),
            tuple(Turn(role="user" if t["role"] == "user" else "assistant", text=t["text"]) for t in row["history"]),
        )
        for row in json_lines(folder / "questions.jsonl")
        if row["history"] and row["evidence"]
    ]
    return Bank(notes, {str(note.document_id): [str(note.document_id)] for note in notes}, queries)


# A question, and the facts that lead from its subject {0} to the answer, which shares no word with it.
_CHAINS = (
    ("Where does the leader of {0} live?", "{0} is led by {1}.", "{1} has a flat in {2}."),
    ("What went wrong with the parcel for {0}?", "The parcel for {0} travels as {1}.", "{1} got soaked in {2}."),
    ("Which language does the owner of {0} speak?", "{0} is owned by {1}.", "{1} is fluent in {2}."),
    ("When is the supplier of {0} closed?", "{0} buys its parts from {1}.", "{1} shuts during {2}."),
    (
        "Who insures the building that houses {0}?",
        "{0} is housed in {1}.",
        "{1} belongs to {2}.",
        "{2} holds a policy with {3}.",
    ),
    (
        "Which city hosts the database behind {0}?",
        "{0} reads from a database called {1}.",
        "{1} runs on {2}.",
        "{2} stands in {3}.",
    ),
)
_CHAINS_ASKED = 60
_HUB = "Meridian Group"


def chains(size: int) -> Bank:
    """Chains of two and three facts among `size` distractors. These are pieces of other chains, in the
    same words, and half of all facts name one company."""
    rng = random.Random(size)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    names = (
        f"{a}{b}{c}".title() for a, b, c in rng.sample(list(itertools.product(syllables, repeat=3)), 4 * size + 400)
    )
    texts: list[str] = []
    queries: list[Query] = []
    while len(queries) < _CHAINS_ASKED:
        question, *facts = _CHAINS[len(queries) % len(_CHAINS)]
        subjects = list(itertools.islice(names, 4))
        texts += [fact.format(*subjects) for fact in facts]
        answer = frozenset([f"c{len(texts) - 1}"])
        queries.append(Query(f"q{len(queries)}", f"{len(facts)}_hops", question.format(*subjects), answer))
    for _ in range(size):
        texts.append(rng.choice(rng.choice(_CHAINS)[1:]).format(*itertools.islice(names, 4)))
    notes = [
        Note(text=f"According to {_HUB}, {said}" if rng.random() < 0.5 else said, document_id=f"c{number}", at=_AT)
        for number, said in enumerate(texts)
    ]
    rng.shuffle(notes)
    return Bank(notes, {f"c{number}": [f"c{number}"] for number in range(len(texts))}, queries)
