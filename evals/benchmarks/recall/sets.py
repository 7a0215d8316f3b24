"""Banks and questions: from LoCoMo's or MTRAG's files, or our own generated chains."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.core import InputError, Note, Turn

_NOTE_TIME = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Query:
    """A question for a bank, with the turns before it. `gold` holds the ids of its evidence."""

    id: str
    group: str
    text: str
    gold: frozenset[str]
    history: tuple[Turn, ...] = ()


@dataclass(frozen=True)
class Bank:
    """The notes of one bank, and the questions to ask of it.

    Attributes:
        covers: For each document's id, the ids of the gold evidence that it stands for.
    """

    notes: list[Note]
    covers: dict[str, list[str]]
    queries: list[Query]


def read(folder: Path) -> list[Bank]:
    """Return the banks of a LoCoMo folder (facts.jsonl) or an MTRAG folder (passages.jsonl)."""
    try:
        if (folder / "facts.jsonl").exists():
            return _locomo(folder)
        if (folder / "passages.jsonl").exists():
            return [_mtrag(folder)]
    except KeyError as missing:
        raise InputError(f"a row in {folder} lacks the field {missing}") from None
    raise InputError(f"{folder} needs questions.jsonl, with facts.jsonl or passages.jsonl")


def _locomo(folder: Path) -> list[Bank]:
    """Return a bank for each LoCoMo conversation, with its single-hop and multi-hop questions."""
    banks: dict[str, Bank] = defaultdict(lambda: Bank([], {}, []))
    for fact in read_json_lines(folder / "facts.jsonl"):
        bank = banks[fact["conversation"]]
        bank.notes.append(Note(text=fact["text"], document_id=fact["id"], at=_NOTE_TIME))
        bank.covers[fact["id"]] = fact["evidence"]
    for row in read_json_lines(folder / "questions.jsonl"):
        if row["category"] in ("multi_hop", "single_hop") and row["evidence"]:
            query = Query(row["id"], row["category"], row["question"], frozenset(row["evidence"]))
            banks[row["conversation"]].queries.append(query)
    return list(banks.values())


def _mtrag(folder: Path) -> Bank:
    """Return one bank of MTRAG's passages, with the follow-up questions that have evidence."""
    passages = read_json_lines(folder / "passages.jsonl")
    notes = [Note(text=row["text"], document_id=row["id"], at=_NOTE_TIME) for row in passages]
    queries = []
    for row in read_json_lines(folder / "questions.jsonl"):
        if row["history"] and row["evidence"]:
            history = tuple(_turn(message) for message in row["history"])
            queries.append(Query(row["id"], "follow_up", row["question"], frozenset(row["evidence"]), history))
    covers = {str(note.document_id): [str(note.document_id)] for note in notes}
    return Bank(notes, covers, queries)


def _turn(message: dict[str, str]) -> Turn:
    """Return an MTRAG message as a turn. Any speaker but the user is the assistant."""
    return Turn(role="user" if message["role"] == "user" else "assistant", text=message["text"])


# A question, and the facts that lead from its subject {0} to the answer. The answer shares no word
# with the question.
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
_CHAIN_QUESTIONS = 60
_COMPANY = "Meridian Group"


def _made_up_names(count: int, rng: random.Random) -> Iterator[str]:
    """Return `count` different names of three syllables, such as "Bakilo"."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    triples = rng.sample(list(itertools.product(syllables, repeat=3)), count)
    return ("".join(triple).title() for triple in triples)


def chains(size: int) -> Bank:
    """Return a generated bank whose questions each need a chain of two or three facts.

    The chains lie among `size` distractors, which are pieces of other chains in the same words.
    About half of all facts name one company. Only a chain's last fact is its question's gold
    evidence. The same size always gives the same bank.
    """
    rng = random.Random(size)
    names = _made_up_names(4 * size + 400, rng)
    texts: list[str] = []
    queries: list[Query] = []
    while len(queries) < _CHAIN_QUESTIONS:
        question, *facts = _CHAINS[len(queries) % len(_CHAINS)]
        subjects = list(itertools.islice(names, 4))
        texts += [fact.format(*subjects) for fact in facts]
        answer = frozenset([f"c{len(texts) - 1}"])
        queries.append(Query(f"q{len(queries)}", f"{len(facts)}_hops", question.format(*subjects), answer))
    for _ in range(size):
        _question, *facts = rng.choice(_CHAINS)
        texts.append(rng.choice(facts).format(*itertools.islice(names, 4)))
    notes = []
    for number, text in enumerate(texts):
        prefix = f"According to {_COMPANY}, " if rng.random() < 0.5 else ""
        notes.append(Note(text=prefix + text, document_id=f"c{number}", at=_NOTE_TIME))
    rng.shuffle(notes)
    return Bank(notes, {f"c{number}": [f"c{number}"] for number in range(len(texts))}, queries)
