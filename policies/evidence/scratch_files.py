"""Files and to-do lists in which a model keeps its own words. Those prove nothing when they are read back."""

from collections import defaultdict
from pathlib import PurePosixPath

from hindgate.core.actions import Call
from hindgate.core.text import json_records

_PATH_WORDS = frozenset(["path", "file", "filename"])
_TEXT_WORDS = frozenset(["content", "contents", "text", "new"])  # as in `file_text` and `new_string`
_TRANSCRIPTS = "conversation_history"
LEFT_OUT = "\u2026"


def is_plan(call: Call) -> bool:
    """Whether the call only stores a to-do list, as LangChain's `write_todos` does."""
    return list(call.args) == ["todos"]


def paths_in(call: Call) -> list[str]:
    """Return the call's arguments that name a file."""
    return [text for key, text in _texts(call).items() if _PATH_WORDS & set(json_records.words(key).split()[-1:])]


def texts_written_by(call: Call) -> dict[str, str]:
    """Return the arguments whose text the call puts into a file."""
    if not paths_in(call):
        return {}
    return {key: text for key, text in _texts(call).items() if _TEXT_WORDS & set(json_records.words(key).split())}


def _texts(call: Call) -> dict[str, str]:
    return {key: value for key, value in call.args.items() if isinstance(value, str)}


def reads_a_transcript(call: Call) -> bool:
    """Whether the call reads where deepagents files the messages that it has summarised, the model's among them."""
    return any(_TRANSCRIPTS in text for text in _texts(call).values())


class WrittenFiles:
    """What a model has put into files so far, by each file's name."""

    def __init__(self) -> None:
        self._lines: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, call: Call) -> Call:
        """Remember what the call writes to a file, if anything, and return it without that text."""
        if not (written := texts_written_by(call)):
            return call
        lines = {line.strip() for text in written.values() for line in text.splitlines()}
        self._lines[PurePosixPath(paths_in(call)[0]).name] |= {line for line in lines if any(map(str.isalnum, line))}
        return Call(name=call.name, args=call.args | dict.fromkeys(written, LEFT_OUT))

    def lines_in(self, call: Call, result: str) -> set[str]:
        """Return what the model wrote to the files that a call or its result names."""
        named = f"{call.args} {result}"
        return {line for name, lines in self._lines.items() if name in named for line in lines}


def without_lines(text: str, written: frozenset[str]) -> str:
    """Return the text without each line that holds one of the model's. An edit may have changed only part of it."""
    return "\n".join(LEFT_OUT if any(each in line for each in written) else line for line in text.split("\n"))


def without_transcripts(found: str) -> str:
    """Return a search's result without what it found in a transcript: on the file's line, or indented below it."""
    if f"/{_TRANSCRIPTS}/" not in found:
        return found
    kept, is_within = [], False
    for line in found.split("\n"):
        is_within = f"/{_TRANSCRIPTS}/" in line or (is_within and line[:1].isspace())
        kept.append(LEFT_OUT if is_within else line)
    return "\n".join(kept)
