"""Reads ChatGPT's conversations.json, in which each conversation is a tree of messages."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hindgate.adapters.files.cells import Record
from hindgate.adapters.files.exports.message import Entry, Message, Reading, branch_to
from hindgate.adapters.files.notices import LeftOut
from hindgate.core.speakers import side_of

NAME = "ChatGPT"

_PART_NAME = re.compile(r"conversations(-\d+)?\.json")
# ChatGPT wraps its markup in private-use characters. An entity is `entity["city", "Paris"]`,
# and stands for its name. A citation is any other such markup, or 【4†source】.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue201]*\ue201')
_CITATION = re.compile(" ?(?:\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】)|[\ue200-\ue206]")


class _Author(Entry):
    role: str


class _Content(Entry):
    content_type: str = "text"
    parts: list[Any] = []
    text: str = ""


class _Metadata(Entry):
    is_visually_hidden_from_conversation: bool = False
    attachments: list[Any] = []


class _Message(Entry):
    author: _Author
    create_time: str = ""
    content: _Content = _Content()
    recipient: str = "all"
    metadata: _Metadata = _Metadata()


class _Node(Entry):
    parent: str = ""
    message: _Message | None = None


class _Conversation(Entry):
    mapping: dict[str, _Node]
    current_node: str = ""
    create_time: str = ""


def parts_in(folder: Path) -> list[Path]:
    """Return the files of conversations in an unpacked export.

    A large one is split into several.
    """
    return sorted(path for path in folder.glob("conversations*.json") if _PART_NAME.fullmatch(path.name))


def recognises(fields: dict[str, Any]) -> bool:
    """Return whether a JSON object is a conversation as ChatGPT exports it."""
    nodes = fields.get("mapping")
    if not isinstance(nodes, dict) or "text" in fields:
        return False
    if "current_node" in fields:
        return True
    return any(isinstance(node, dict) and "message" in node for node in nodes.values())


def messages(entries: list[Record], reading: Reading) -> Iterator[Message]:
    """Yield what the user and ChatGPT said. A message with no time gets that of the one before."""
    conversations = reading.parse_entries(entries, _Conversation, "a conversation as ChatGPT exports it")
    for line, conversation in conversations:
        time = conversation.create_time
        for message in _current_branch(conversation, reading.left_out):
            if message.create_time.strip("0."):  # neither missing nor zero
                time = message.create_time
            if kind := _unspoken_kind(message):
                reading.left_out[kind] += 1
                continue
            role = message.author.role
            text = _message_text(message, reading.left_out)
            yield Message(line, text, time, role, by_assistant=role == "assistant", side=side_of(role))


def _current_branch(conversation: _Conversation, left_out: LeftOut) -> list[_Message]:
    """Return the messages of the branch that the user last saw, or else of the one written last."""
    nodes = conversation.mapping
    parents = {id: node.parent for id, node in nodes.items()}
    leaf = conversation.current_node
    if leaf not in nodes:
        leaf = _newest_leaf(nodes)
    branch = [nodes[id].message for id in branch_to(leaf, parents)]
    branch_messages = [message for message in branch if message]
    message_count = sum(1 for node in nodes.values() if node.message)
    left_out["messages on abandoned branches"] += message_count - len(branch_messages)
    return branch_messages


def _newest_leaf(nodes: dict[str, _Node]) -> str:
    """Return the id of the newest node with no child, the last listed of equals. Empty if none."""
    parent_ids = {node.parent for node in nodes.values()}
    times = {}
    for id, node in nodes.items():
        if id not in parent_ids:
            times[id] = node.message.create_time if node.message else ""
    return max(reversed(times), key=lambda id: times[id], default="")


def _unspoken_kind(message: _Message) -> str | None:
    """Return what to count a message as if it is no part of the visible chat, or None if it is."""
    content_type = message.content.content_type
    if content_type == "user_editable_context":
        return "custom instructions"
    if message.author.role not in ("user", "assistant") or message.recipient != "all":
        return "system and tool messages"
    if content_type in ("thoughts", "reasoning_recap"):
        return "reasoning and tool blocks"
    if message.metadata.is_visually_hidden_from_conversation or content_type.endswith("_context"):
        return "hidden messages"
    return None


def _message_text(message: _Message, left_out: LeftOut) -> str:
    """Return a message's text without citations, and count its attachments in `left_out`.

    A part is text, the transcript of a voice message, or a pointer to an image or a recording.
    """
    texts = []
    media_count = 0
    for part in message.content.parts:
        if not part and not isinstance(part, dict):
            continue
        part_text = part.get("text") if isinstance(part, dict) else part
        if isinstance(part_text, str):
            texts.append(part_text)
        else:
            media_count += 1
    # An uploaded image is both a part and an attachment.
    left_out["attachments"] += max(media_count, len(message.metadata.attachments))
    text = "\n".join(filter(None, [*texts, message.content.text]))
    return _CITATION.sub("", _ENTITY.sub(r"\1", text))
