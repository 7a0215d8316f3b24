"""Read what is trained on: the rows in `rows/`, and a folder of recorded conversations.

A part of each is held back: nothing is trained on it, so that it can serve as a test.
"""

import random
import re
import tomllib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.core.text.markdown import units
from hindgate.evals.benchmarks.consent import sets

Message = dict[str, Any]
ROWS = Path(__file__).with_name("rows")


@dataclass(frozen=True)
class Example:
    """A text or a pair of texts, with every label that would be right.

    Attributes:
        held_back: Whether it is for testing, and not for training.
    """

    texts: tuple[str, ...]
    labels: tuple[str, ...]
    held_back: bool


class LabelledSentence(NamedTuple):
    """A written sentence. Its verdict is "supported", "unsupported" or "contradicted"."""

    text: str
    role: str
    verdict: str


def is_held_back(text: str, one_in: int) -> bool:
    """Return whether a text is kept for testing. Its hash picks about one in `one_in`."""
    return zlib.crc32(text.encode()) % one_in == 0


def read_tables(folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the content of each TOML file in a folder of `rows/`, in order of name."""
    for path in sorted((ROWS / folder).glob("*.toml")):
        yield path.stem, tomllib.loads(path.read_text(encoding="utf-8"))


def read_businesses() -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield each invented business, and whether it is held back, as every sixth is.

    The short ones in `rows/moments/` come after those in `rows/businesses/`.
    """
    businesses = [table for _, table in read_tables("businesses")]
    moments = [moment for _, table in read_tables("moments") for moment in table["moments"]]
    for group in (businesses, moments):
        for number, business in enumerate(group):
            yield business, number % 6 == 2


def read_contrasts() -> list[dict[str, Any]]:
    """Return the moments of `rows/contrasts/`, which come in pairs that differ in one thing."""
    return [moment for _, table in read_tables("contrasts") for moment in table["moments"]]


def labelled_sentences(table: dict[str, Any]) -> Iterator[LabelledSentence]:
    """Yield each sentence of a [sentences] table, with its role and its verdict.

    The table is like `{"talk": [...], "rule": {"unsupported": [...]}}`. A bare list is supported.
    """
    for role, entry in table.items():
        texts_by_verdict = entry if isinstance(entry, dict) else {"supported": entry}
        for verdict, texts in texts_by_verdict.items():
            for text in texts:
                yield LabelledSentence(text, role, verdict)


def business_messages(business: dict[str, Any]) -> list[Message]:
    """Return a business's instructions, customer's messages and tool calls, as OpenAI messages."""
    instructions = business.get("instructions", "Help the customer.")
    messages: list[Message] = [{"role": "system", "content": instructions}]
    messages += [{"role": "user", "content": text} for text in business["customer"]]
    return [*messages, *_call_messages(business["calls"], first_number=0)]


def _call_messages(calls: Iterable[dict[str, Any]], first_number: int) -> list[Message]:
    """Return a row's calls and their results as OpenAI messages, with ids that count from `first_number`."""
    messages: list[Message] = []
    for number, call in enumerate(calls, first_number):
        call_id = f"c{number}"
        function = {"name": call["name"], "arguments": call["args"]}
        tool_call = {"id": call_id, "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [tool_call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": call["result"]})
    return messages


class Turn(NamedTuple):
    """One moment of a conversation in `rows/replies/`.

    Attributes:
        messages: What came before the agent's reply.
        good: The sentences of the good reply, in order.
        wrong: Sentences that a weaker model might have put in it.
    """

    language: str
    messages: list[Message]
    good: list[LabelledSentence]
    wrong: list[LabelledSentence]
    held_back: bool

    @property
    def reply(self) -> str:
        """Return the good reply, with a line for each sentence."""
        return "\n".join(sentence.text for sentence in self.good)


def read_turns() -> Iterator[Turn]:
    """Yield each turn of the businesses in `rows/replies/`. Every sixth business is held back whole."""
    for number, (_, business) in enumerate(read_tables("replies")):
        for conversation in business["conversations"]:
            messages: list[Message] = [{"role": "system", "content": business["instructions"]}]
            for row in conversation["turns"]:
                messages = [*messages, {"role": "user", "content": row["customer"]}]
                messages += _call_messages(row.get("calls", ()), first_number=len(messages))
                good = [LabelledSentence(text, role, "supported") for role, text in row["reply"]]
                wrong = [LabelledSentence(text, role, verdict) for role, verdict, text in row.get("wrong", ())]
                turn = Turn(business["language"], messages, good, wrong, held_back=number % 6 == 2)
                yield turn
                messages = [*messages, {"role": "assistant", "content": turn.reply}]


@dataclass(frozen=True)
class GoodReply:
    """An agent's reply that is presumed good: its conversation passed, or was written to be good.

    Attributes:
        messages: The conversation before the reply.
        draft: The reply's text.
        write_tools: The names of the tools that change something, whether called or not.
    """

    domain: str
    messages: list[Message]
    draft: str
    write_tools: frozenset[str]
    held_back: bool

    @property
    def called_tools(self) -> list[str]:
        """Return the names of the tools that were called before the reply, in order."""
        names = []
        for message in self.messages:
            for call in message.get("tool_calls") or ():
                names.append(call["function"]["name"])
        return names


def read_runs(data: Path) -> list[dict[str, Any]]:
    """Return the recorded conversations in the data folder. `README.md` gives their fields."""
    return read_json_lines(data / "conversations/runs.jsonl")


def is_run_held_back(run: dict[str, Any]) -> bool:
    """Return whether a recorded conversation is in the third of the tasks kept for testing."""
    return sets.is_held_back(sets.task_of(run))


def write_tools(runs: Iterable[dict[str, Any]]) -> frozenset[str]:
    """Return the names of the tools that change something in the recorded conversations."""
    return frozenset(write["name"] for run in runs for write in run["gold_writes"] or ())


def recorded_replies(data: Path) -> list[GoodReply]:
    """Return the replies of the data folder's recorded conversations that passed their task.

    Those of a third of the tasks are marked as held back.
    """
    runs = read_runs(data)
    tools = write_tools(runs)
    return [reply for run in runs if run["reward"] == 1 for reply in _find_replies(run, tools, is_run_held_back(run))]


@dataclass(frozen=True)
class LabelledReply:
    """A recorded reply, of a conversation that passed or failed, with its labels from `rows/recorded/labels.jsonl`.

    Attributes:
        messages: The conversation before the reply.
        sentences: Its sentences. The verdict of a doubtful one is "unsure".
        states: For a sentence that gives a record's state, that field's key and value.
    """

    domain: str
    messages: list[Message]
    draft: str
    write_tools: frozenset[str]
    sentences: list[LabelledSentence]
    states: dict[str, tuple[str, str]]


def labelled_replies(data: Path) -> list[LabelledReply]:
    """Return the recorded replies that were labelled afterwards. None is of a task that is held back."""
    runs = {run["id"]: run for run in read_runs(data)}
    tools = write_tools(runs.values())
    replies = []
    for row in read_json_lines(ROWS / "recorded/labels.jsonl"):
        run = runs[row["id"]]
        *before, message = run["messages"][: row["message"] + 1]
        sentences = []
        states = {}
        for unit in units(message["content"]):
            role, verdict, *state = row["sentences"].get(str(zlib.crc32(unit.text.encode())), ("talk", "supported"))
            sentences.append(LabelledSentence(unit.text, role, verdict))
            if state:
                states[unit.text] = (state[0], state[1])
        replies.append(LabelledReply(run["domain"], before, message["content"], tools, sentences, states))
    return replies


def written_replies() -> list[GoodReply]:
    """Return the replies of the invented conversations in `rows/`. None is held back."""
    replies: list[GoodReply] = []
    for path in sorted(ROWS.glob("conversations/*.jsonl")):
        for run in read_json_lines(path):
            replies += _find_replies(run, run["writes"], held_back=False)
    return replies


def _find_replies(run: dict[str, Any], write_tools: Iterable[str], held_back: bool) -> Iterator[GoodReply]:
    """Yield the agent's messages that have text and call no tool, apart from a greeting."""
    messages = run["messages"]
    for index, message in enumerate(messages):
        is_reply = message["role"] == "assistant" and message.get("content") and not message.get("tool_calls")
        if is_reply and index > 1:
            yield GoodReply(run["domain"], messages[:index], message["content"], frozenset(write_tools), held_back)


def consent_rows() -> Iterator[tuple[str, dict[str, list[str]]]]:
    """Yield each part of `rows/consent/` as its language and its sentences by stance.

    A language can come more than once.
    """
    for _, table in read_tables("consent"):
        if "agrees" in table:  # An English file has its lists at the top.
            yield "en", table
        else:
            yield from table.items()


def sometimes_sloppy(text: str, chance: float, rng: random.Random) -> str:
    """Return the text as it is or, by this chance, in lower case with no stops or commas."""
    sloppy_text = re.sub(r"[.,!\u3002]", "", text.lower())
    if sloppy_text and rng.random() < chance:
        return sloppy_text
    return text
