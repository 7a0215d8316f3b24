"""What is trained on: the rows in `rows/`, and a folder of recorded conversations. A part of each is held back."""

import tomllib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindgate.adapters.files.json_rows import json_lines
from hindgate.evals.benchmarks.consent.sets import is_held_back, task_of

Message = dict[str, Any]
ROWS = Path(__file__).with_name("rows")


@dataclass(frozen=True)
class Example:
    """A text or a pair of texts, and every label that would be right."""

    texts: tuple[str, ...]
    labels: tuple[str, ...]
    held_back: bool


def held_back(name: str, one_in: int) -> bool:
    return zlib.crc32(name.encode()) % one_in == 0


def tables(folder: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for path in sorted((ROWS / folder).glob("*.toml")):
        yield path.stem, tomllib.loads(path.read_text(encoding="utf-8"))


def businesses() -> Iterator[tuple[dict[str, Any], bool]]:
    """Each business and each moment, and whether it is held back, as every sixth is."""
    moments = [moment for _, table in tables("moments") for moment in table["moments"]]
    for these in ([business for _, business in tables("businesses")], moments):
        yield from ((business, number % 6 == 2) for number, business in enumerate(these))


def labelled(sentences: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each sentence of a [sentences] table, with its role and its verdict."""
    for role, lists in sentences.items():
        for verdict, texts in (lists if isinstance(lists, dict) else {"supported": lists}).items():
            yield from ((text, role, verdict) for text in texts)


def business_messages(business: dict[str, Any]) -> list[Message]:
    """A business's moment as an OpenAI-style conversation."""
    messages: list[Message] = [{"role": "system", "content": business.get("instructions", "Help the customer.")}]
    messages += [{"role": "user", "content": said} for said in business["customer"]]
    for number, call in enumerate(business["calls"]):
        asked = {"id": f"c{number}", "type": "function", "function": {"name": call["name"], "arguments": call["args"]}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": asked["id"], "content": call["result"]})
    return messages


@dataclass(frozen=True)
class Recorded:
    """One reply of a conversation that passed, and so is presumed good. `writes` names its domain's write tools."""

    domain: str
    messages: list[Message]
    draft: str
    writes: frozenset[str]
    held_back: bool

    @property
    def tools(self) -> list[str]:
        """The tools called so far, in order."""
        return [call["function"]["name"] for message in self.messages for call in message.get("tool_calls") or ()]


def _replies(run: dict[str, Any], writes: Iterable[str], back: bool) -> Iterator[Recorded]:
    for index, message in enumerate(run["messages"]):
        if index > 1 and message["role"] == "assistant" and message.get("content") and not message.get("tool_calls"):
            yield Recorded(run["domain"], run["messages"][:index], message["content"], frozenset(writes), back)


def recorded(data: Path, without: str | None = None) -> list[Recorded]:
    """A third of the tasks are held back, by the name that `drafts.jsonl` gives their group, and all of `without`."""
    runs = json_lines(data / "conversations/runs.jsonl")
    writes = {write["name"] for run in runs for write in run["gold_writes"] or ()}
    return [reply for run in runs if run["reward"] == 1 for reply in _replies(run, writes, _is_held_back(run, without))]


def written() -> list[Recorded]:
    """The replies of the conversations in `rows/`."""
    runs = (run for path in sorted(ROWS.glob("conversations/*.jsonl")) for run in json_lines(path))
    return [reply for run in runs for reply in _replies(run, run["writes"], back=False)]


def _is_held_back(run: dict[str, Any], without: str | None) -> bool:
    return run["domain"] == without or is_held_back(task_of(run))
