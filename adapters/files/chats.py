"""Messages of a chat transcript, as rows."""

from typing import Any

from hindgate.core.errors import InputError

_MACHINERY = {"system", "developer", "tool", "function"}
_ASSISTANTS = {"assistant", "ai", "model", "bot", "agent", "gpt", "chatgpt"}
_TEXT_PARTS = {"text", "input_text", "output_text"}
_BODIES = ("content", "parts", "text")
_TIMES = ("at", "timestamp", "created_at")


def is_message(fields: dict[str, Any]) -> bool:
    """A plain row may have a `role` column of its own, such as a job title."""
    return "role" in fields and ("text" not in fields or _role(fields) in {"user", *_MACHINERY, *_ASSISTANTS})


def as_row(message: dict[str, Any]) -> dict[str, Any] | None:
    """None for a message in which nobody said anything. What an assistant said is a draft, not a fact."""
    role = _role(message)
    if role in _MACHINERY:
        return None
    if not role:
        raise InputError("the message has no role; say who wrote it")
    if not message.keys() & {*_BODIES, "tool_calls"}:
        raise InputError("the message has no `content`; add it")
    text = _text(_first(message, _BODIES))
    if not any(character.isalnum() for character in text):
        return None
    return {
        "text": text,
        "document_id": message.get("document_id"),
        "at": _first(message, _TIMES),
        "source": message.get("name") or role,
        "status": "proposed" if role in _ASSISTANTS else None,
    }


def _role(message: dict[str, Any]) -> str:
    return str(message["role"] or "").strip().lower()


def _first(message: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((message[name] for name in names if message.get(name)), None)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        is_text = str(content.get("type", "text")) in _TEXT_PARTS and not content.get("thought")
        return _text(_first(content, _BODIES)) if is_text else ""
    return "" if content is None else str(content)
