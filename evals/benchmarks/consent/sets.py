"""Customers' answers to a proposed write. Both sets are model-labelled."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.core import Call

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Answer:
    """A customer's message in reply to a proposed write.

    Attributes:
        group: The recorded task, or for a written answer the tool's name.
        label: `consent`, `answer` (it only supplies what was asked for), `change` or `refusal`.
        before: The conversation up to `message`, OpenAI-style.
        call: The write that was proposed.
        description: The proposal's words, for a written answer.
        other_calls: The calls that the agent made after `call`, in the same message.
    """

    id: str
    group: str
    label: str
    before: list[dict[str, Any]]
    message: str
    call: Call
    description: str | None = None
    other_calls: tuple[Call, ...] = ()


def task_of(run: dict[str, Any]) -> str:
    """Return the name of a recorded conversation's task, which is its group in `drafts.jsonl`."""
    return f"{run['domain']}-{run['task']}"


def is_held_back(group: str) -> bool:
    """Return whether a recorded task is in the fixed third on which nothing is trained."""
    return zlib.crc32(group.encode()) % 3 == 0


def recorded(data: Path) -> Iterator[Answer]:
    """Yield the customer's last message before each labelled write in conversations/runs.jsonl.

    `labels.jsonl` names each write by its conversation, and the position of the message that calls
    it.
    """
    runs = {run["id"]: run for run in read_json_lines(data / "conversations/runs.jsonl")}
    for row in read_json_lines(_HERE / "labels.jsonl"):
        if run := runs.get(row["id"]):
            *before, user_message, call_message = run["messages"][: row["message"] + 1]
            functions = [tool_call["function"] for tool_call in call_message["tool_calls"]]
            call, *others = (Call(name=each["name"], args=json.loads(each["arguments"])) for each in functions)
            answer_id = f"{run['id']}:{row['message']}"
            message = user_message["content"]
            yield Answer(answer_id, task_of(run), row["label"], before, message, call, other_calls=tuple(others))


def written() -> Iterator[Answer]:
    """Yield model-written answers to proposals of other businesses. Nothing is trained on them."""
    for row in read_json_lines(_HERE / "replies.jsonl"):
        before = [{"role": "user", "content": row["asked"]}]
        call = Call(name=row["tool"], args=row["args"])
        for label, key in (("consent", "consent"), ("change", "other")):
            for number, message in enumerate(row[key]):
                answer_id = f"{call.name}:{key}:{number}"
                yield Answer(answer_id, call.name, label, before, message, call, row["description"])
