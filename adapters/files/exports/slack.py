"""Reads a day of a Slack export, or a page of a channel's history."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from hindgate.adapters.files.cells import Record
from hindgate.adapters.files.exports.message import Entry, Message, Reading
from hindgate.adapters.files.text import read_text
from hindgate.core.evidence import COMPANY
from hindgate.core.speakers import UNKNOWN

NAME = "Slack"

_SPOKEN_SUBTYPES = {
    "",
    "bot_message",
    "me_message",
    "thread_broadcast",
    "reply_broadcast",
    "file_share",
    "file_comment",
}
# <@U123>, <#C123|general>, <!here> or <https://example.com|a label>
_MARKUP = re.compile(r"<([@#!]|(?=[a-z]+:))([^<>|]+)(?:\|([^<>]*))?>")
_ONLY_EMOJI = re.compile(r"(?:\s|:[\w+'-]+:)*")


class _Profile(Entry):
    real_name: str = ""
    display_name: str = ""
    name: str = ""

    @property
    def best_name(self) -> str:
        return self.real_name or self.display_name or self.name


class _Member(_Profile):
    id: str
    is_bot: bool = False
    profile: _Profile = _Profile()


class _Attachment(Entry):
    pretext: str = ""
    title: str = ""
    text: str = ""
    fallback: str = ""


class _Message(Entry):
    ts: str = ""
    subtype: str = ""
    text: str = ""
    blocks: list[Any] = []
    user: str = ""
    user_profile: _Profile = _Profile()
    username: str = ""
    bot_id: str = ""
    bot_profile: _Profile = _Profile()
    files: list[Any] = []
    file: Any = None
    attachments: list[_Attachment] = []
    deleted_ts: str = ""
    message: "_Message | None" = None
    original: "_Message | None" = None


def recognises(fields: dict[str, Any]) -> bool:
    """Return whether a JSON object is a Slack message.

    A `ts` alone is not enough: any row may have one.
    """
    if fields.get("type") == "message":
        return "ts" in fields and "role" not in fields
    timestamp = fields.get("ts")
    if "user" not in fields or not isinstance(timestamp, str):
        return False
    return bool(re.fullmatch(r"\d{10}\.\d{6}", timestamp))


def messages(entries: list[Record], reading: Reading) -> Iterator[Message]:
    """Yield what people and bots said, then each edit.

    Deleted messages and system lines are left out.
    """
    numbered_messages = list(reading.parse_entries(entries, _Message, "a message as Slack exports it"))
    all_messages = [message for _, message in numbered_messages]
    members = _read_members(reading)
    names = _names_by_id(all_messages, members)
    deleted_timestamps = _deleted_timestamps(all_messages)
    side = UNKNOWN if reading.customer else COMPANY  # a workspace is the company's, unless a guest is named
    unnamed_ids = set()
    for line, message in _with_edits_last(numbered_messages):
        if message.ts in deleted_timestamps or message.subtype == "tombstone":
            reading.left_out["deleted messages"] += 1
            continue
        if message.subtype not in _SPOKEN_SUBTYPES:
            reading.left_out["system lines"] += 1
            continue
        is_bot = _is_by_bot(message, members)
        name = message.username or names.get(message.user) or message.bot_profile.best_name
        if not name and not is_bot:
            unnamed_ids.add(message.user)
        text = _without_markup(_message_text(message, is_bot, reading), names)
        author_id = message.user or message.bot_id
        speaker = name or author_id or "unknown"
        yield Message(line, text, message.ts, speaker, is_bot, identity=f"{author_id} {message.ts}", side=side)
    if unnamed_ids:
        fix = "For their names, keep the export's users.json beside the file or in the folder above"
        reading.notice(f"Speakers known only by their Slack id: {len(unnamed_ids)}. {fix}.")


def _read_members(reading: Reading) -> dict[str, _Member]:
    """Return the workspace's members by id, from users.json. It is empty if there is no such list.

    An export holds users.json and a folder of days for each channel, so two folders are searched.
    """
    if str(reading.path) == "-":
        return {}
    for folder in reading.path.resolve().parents[:2]:
        path = folder / "users.json"
        if not path.is_file():
            continue
        text = read_text(path)
        try:
            members = TypeAdapter(list[_Member]).validate_python(json.loads(text))
        except (ValueError, RecursionError):
            reading.notice(f"{path} is not Slack's list of users, so no name was taken from it.")
            return {}
        return {member.id: member for member in members}
    return {}


def _names_by_id(all_messages: list[_Message], members: dict[str, _Member]) -> dict[str, str]:
    """Return each user's name, from the list of members or else from the profile on a message."""
    names = {}
    for message in all_messages:
        if name := message.user_profile.best_name:
            names[message.user] = name
    for id, member in members.items():
        if name := member.profile.best_name or member.best_name:
            names[id] = name
    return names


def _deleted_timestamps(all_messages: list[_Message]) -> set[str]:
    """Return the `ts` of each message that a `message_deleted` entry refers to."""
    timestamps = set()
    for message in all_messages:
        if message.subtype == "message_deleted":
            deleted_message = message.original or message
            timestamps.add(message.deleted_ts or deleted_message.ts)
    return timestamps


def _is_by_bot(message: _Message, members: dict[str, _Member]) -> bool:
    if message.bot_id or message.subtype == "bot_message" or message.user == "USLACKBOT":
        return True
    return message.user in members and members[message.user].is_bot


def _with_edits_last(numbered_messages: list[tuple[int, _Message]]) -> Iterator[tuple[int, _Message]]:
    """Yield the messages with their lines, then the edited versions, oldest edit first."""
    edits = []
    for line, message in numbered_messages:
        if message.subtype == "message_changed":
            edits.append((line, message))
        else:
            yield line, message
    for line, edit in sorted(edits, key=lambda pair: pair[1].ts):
        if edit.message:
            yield line, edit.message
        elif edit.original:
            yield line, edit.original.model_copy(update={"text": edit.text, "blocks": edit.blocks})
        else:
            yield line, edit


def _message_text(message: _Message, is_bot: bool, reading: Reading) -> str:
    """Return a message's text, which is empty if it has only emoji.

    Its files are counted as left out.

    A bot often speaks only in blocks or attachments. A person's attachments are previews of links.
    """
    text = message.text or "\n".join(filter(None, map(_block_text, message.blocks)))
    file_count = len(message.files)
    if not file_count and message.file:
        file_count = 1
    reading.left_out["attachments"] += file_count
    for attachment in message.attachments:
        parts = (attachment.pretext, attachment.title, attachment.text)
        attachment_text = "\n".join(filter(None, parts)) or attachment.fallback
        if is_bot and attachment_text:
            text = f"{text}\n{attachment_text}"
        else:
            reading.left_out["attachments"] += 1
    return "" if _ONLY_EMOJI.fullmatch(text) else text


def _block_text(block: Any) -> str:
    """Return the text of a Block Kit block, with that of the blocks inside it."""
    if isinstance(block, str):
        return block
    if not isinstance(block, dict):
        return ""
    if block.get("type") == "user":
        return f"<@{block.get('user_id')}>"
    parts = [block.get("text") or block.get("url")]
    for name in ("elements", "fields"):
        if isinstance(block.get(name), list):
            parts += block[name]
    is_one_line = block.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    separator = "" if is_one_line else "\n"
    return separator.join(filter(None, map(_block_text, parts)))


def _without_markup(text: str, names: dict[str, str]) -> str:
    """Return the text with mentions and links as Slack shows them: `<@U123>` becomes `@Ana`."""

    def display(markup: re.Match[str]) -> str:
        """Return what Slack shows for one mention or link."""
        sign, target, label = markup.groups()
        if sign == "!":
            return label or f"@{target.rpartition('^')[2]}"
        if sign:
            return sign + (names.get(target) or label or target)
        if label and not target.endswith(label):
            return f"{label} ({target})"
        return label or target

    text = _MARKUP.sub(display, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")  # Slack escapes no others
