"""Reads Claude's conversations.json, in which each message is a list of content blocks."""

import re
from collections.abc import Iterator
from typing import Any

from hindgate.adapters.files import chats
from hindgate.adapters.files.cells import Record, snake_case
from hindgate.adapters.files.exports.message import Entry, Message, Reading, branch_to
from hindgate.adapters.files.notices import LeftOut
from hindgate.core.speakers import side_of

NAME = "Claude"

_HIDDEN = re.compile(
    r"```\s*This block is not supported on your current device yet\.\s*```|<antThinking>.*?</antThinking>", re.DOTALL
)


class _Block(Entry):
    type: str = "text"
    text: str = ""


class _Message(Entry):
    sender: str
    uuid: str = ""
    parent_message_uuid: str = ""
    text: str = ""
    content: list[_Block] | str = []
    created_at: str = ""
    attachments: list[Any] = []
    files: list[Any] = []


class _Conversation(Entry):
    chat_messages: list[_Message] = []
    current_leaf_message_uuid: str = ""
    created_at: str = ""


def recognises(fields: dict[str, Any]) -> bool:
    """Return whether a JSON object is a conversation as Claude exports it."""
    chat_messages = fields.get("chat_messages")
    if chat_messages and isinstance(chat_messages, list):
        return any(isinstance(message, dict) and "sender" in message for message in chat_messages)
    return "chat_messages" in fields and "uuid" in fields


def messages(entries: list[Record], reading: Reading) -> Iterator[Message]:
    """Yield what the user and Claude said. A message with no time gets that of the one before."""
    conversations = reading.parse_entries(entries, _Conversation, "a conversation as Claude exports it")
    for line, conversation in conversations:
        time = conversation.created_at
        for message in _current_branch(conversation, reading.left_out):
            time = message.created_at or time
            role = snake_case(message.sender)
            if chats.is_system_or_tool(role):
                reading.left_out["system and tool messages"] += 1
                continue
            speaker = "user" if role == "human" else role
            text = _message_text(message, reading.left_out)
            yield Message(line, text, time, speaker, by_assistant=speaker != "user", side=side_of(role))


def _current_branch(conversation: _Conversation, left_out: LeftOut) -> list[_Message]:
    """Return the messages of the branch that the user last saw, or else of the one written last.

    If the messages do not form one tree, nothing shows that any was abandoned, and all are
    returned.
    """
    all_messages = conversation.chat_messages
    messages_by_id = {message.uuid: message for message in all_messages}
    parents = {message.uuid: message.parent_message_uuid for message in all_messages}
    parent_ids = set(parents.values())
    roots = parent_ids - messages_by_id.keys()
    has_unique_ids = len(messages_by_id) == len(all_messages)
    is_one_tree = has_unique_ids and len(roots) == 1 and roots != parent_ids
    if not is_one_tree:
        return all_messages
    leaf = conversation.current_leaf_message_uuid
    if leaf not in messages_by_id:
        leaf = max(reversed(all_messages), key=lambda message: message.created_at).uuid
    branch = [messages_by_id[id] for id in branch_to(leaf, parents)]
    left_out["messages on abandoned branches"] += len(all_messages) - len(branch)
    return branch


def _message_text(message: _Message, left_out: LeftOut) -> str:
    """Return a message's text, and count its reasoning, tool blocks and attachments in `left_out`."""
    blocks = [_Block(text=message.content)] if isinstance(message.content, str) else message.content
    texts = [block.text for block in blocks if block.type in ("text", "voice_note")]
    media_count = sum(block.type in ("image", "document") for block in blocks)
    other_count = len(blocks) - len(texts) - media_count
    text = "\n".join(filter(None, texts))
    # `message.text` repeats the blocks with the reasoning mixed in, so it is the last resort.
    if not text and not other_count:
        text = message.text
    text, hidden_count = _HIDDEN.subn("", text)
    left_out["reasoning and tool blocks"] += other_count + hidden_count
    left_out["attachments"] += max(media_count, _count_uploads(message))
    return text


def _count_uploads(message: _Message) -> int:
    """Return how many files a message has.

    One that is in both `files` and `attachments` counts once.
    """
    attached_names = [file.get("file_name") for file in message.attachments if isinstance(file, dict)]
    twice_listed = [
        file for file in message.files if isinstance(file, dict) and file.get("file_name") in attached_names
    ]
    return len(message.attachments) + len(message.files) - len(twice_listed)
