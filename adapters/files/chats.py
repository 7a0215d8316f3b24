"""Messages of a chat transcript, as rows."""

from typing import Any

from hindgate.adapters.files.text import LeftOut, has_words
from hindgate.core.errors import InputError
from hindgate.core.note_keys import SIDE
from hindgate.core.speakers import is_assistant, side_of

_MACHINERY = {"system", "developer", "tool", "function"}
_TEXT_PARTS = {"text", "input_text", "output_text"}
_MEDIA = ("image", "audio", "video", "file", "document", "data")
_BODIES = ("content", "parts", "text")
_TIMES = ("at", "timestamp", "created_at")


def is_message(fields: dict[str, Any]) -> bool:
    """A plain row may have a `role` column of its own, such as a job title."""
    if "role" not in fields:
        return False
    role = _role(fields)
    return "text" not in fields or is_machinery(role) or is_assistant(role) or role == "user"


def is_machinery(role: str) -> bool:
    return role.lower() in _MACHINERY


def as_row(message: dict[str, Any], left_out: LeftOut) -> dict[str, Any] | None:
    """None for a message in which nobody said anything. What an assistant said is a draft, not a fact."""
    role = _role(message)
    if is_machinery(role):
        left_out["system and tool messages"] += 1
        return None
    if not role:
        raise InputError("the message has no role; say who wrote it")
    if not message.keys() & {*_BODIES, "tool_calls"}:
        raise InputError("the message has no `content`; add it")
    text = words(_first(message, _BODIES), left_out)
    if not has_words(text):
        left_out["messages with no words"] += 1
        return None
    return {
        "text": text,
        "document_id": message.get("document_id"),
        "at": _first(message, _TIMES),
        "source": message.get("name") or role,
        "status": "proposed" if is_assistant(role) else None,
        SIDE: side_of(role),
    }


def _role(message: dict[str, Any]) -> str:
    return str(message["role"] or "").strip().lower()


def _first(message: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((message[name] for name in names if message.get(name)), None)


def words(content: Any, left_out: LeftOut) -> str:
    """The text of a string, or of a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, (words(part, left_out) for part in content)))
    if isinstance(content, dict):
        kind, body = str(content.get("type", "text")), _first(content, _BODIES)
        if kind in _TEXT_PARTS and not content.get("thought") and content.keys() & {*_BODIES}:
            return words(body, left_out)
        is_media = any(medium in name.lower() for medium in _MEDIA for name in (kind, *content))
        left_out["attachments" if is_media else "reasoning and tool blocks"] += 1
        return ""
    return "" if content is None else str(content)
