"""Customers' answers to a proposed write. Both sets are model-labelled."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hindgate.adapters.files.json_rows import json_lines
from hindgate.core import Call

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Answer:
    """`label` is `consent`, `answer` (it only supplies what was asked for), `change` or `refusal`.

    `before` is the conversation up to the `message`, OpenAI-style.
    """

    id: str
    group: str
    label: str
    before: list[dict[str, Any]]
    message: str
    call: Call
    description: str | None = None


def task_of(run: dict[str, Any]) -> str:
    """The name of a recorded conversation's task, which is also its group in `drafts.jsonl`."""
    return f"{run['domain']}-{run['task']}"


def is_held_back(group: str) -> bool:
    """A third of the recorded tasks, on which nothing is trained."""
    return zlib.crc32(group.encode()) % 3 == 0


def recorded(data: Path) -> Iterator[Answer]:
    """The writes of conversations/runs.jsonl that `labels.jsonl` names, each by the place of its message."""
    runs = {run["id"]: run for run in json_lines(data / "conversations/runs.jsonl")}
    for row in json_lines(_HERE / "labels.jsonl"):
        if run := runs.get(row["id"]):
            *before, said, calling = run["messages"][: row["message"] + 1]
            function = calling["tool_calls"][0]["function"]
            call = Call(name=function["name"], args=json.loads(function["arguments"]))
            yield Answer(f"{run['id']}:{row['message']}", task_of(run), row["label"], before, said["content"], call)


def written() -> Iterator[Answer]:
    """Model-written answers to proposals of other businesses. Nothing is trained on them."""
    for row in json_lines(_HERE / "replies.jsonl"):
        before, call = [{"role": "user", "content": row["asked"]}], Call(name=row["tool"], args=row["args"])
        for label, key in (("consent", "consent"), ("change", "other")):
            for number, message in enumerate(row[key]):
                yield Answer(f"{call.name}:{key}:{number}", call.name, label, before, message, call, row["description"])
