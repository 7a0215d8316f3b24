"""Spots the files and to-do lists of a model's own words, which prove nothing when read back."""

from collections import defaultdict
from pathlib import PurePosixPath

from hindgate.core.actions import Call
from hindgate.core.text import json_records

LEFT_OUT = "\u2026"
"""The ellipsis that stands where words were taken out of a call or a result."""

_PATH_WORDS = frozenset(["path", "file", "filename"])
_TEXT_WORDS = frozenset(["content", "contents", "text", "new"])  # as in `file_text` and `new_string`
_TRANSCRIPT_FOLDER = "conversation_history"


def is_plan(call: Call) -> bool:
    """Return whether the call only stores a to-do list, as LangChain's `write_todos` does."""
    return list(call.args) == ["todos"]


def paths_in(call: Call) -> list[str]:
    """Return the file paths that a call is given, in arguments such as `path` and `output_file`."""
    paths = []
    for key, text in _text_arguments(call).items():
        last_word = json_records.name_as_words(key).rpartition(" ")[2]
        if last_word in _PATH_WORDS:
            paths.append(text)
    return paths


def texts_written_by(call: Call) -> dict[str, str]:
    """Return, by name, the arguments whose text the call puts into a file, if there are any."""
    if not paths_in(call):
        return {}
    arguments = _text_arguments(call)
    return {key: text for key, text in arguments.items() if _TEXT_WORDS & set(json_records.name_as_words(key).split())}


def _text_arguments(call: Call) -> dict[str, str]:
    """Return, by name, those of a call's arguments that are strings."""
    return {key: value for key, value in call.args.items() if isinstance(value, str)}


def reads_a_transcript(call: Call) -> bool:
    """Return whether a call names the folder in which deepagents keeps summarised messages.

    The model's own messages are among those.
    """
    return any(_TRANSCRIPT_FOLDER in text for text in _text_arguments(call).values())


class WrittenFiles:
    """The lines that a model has put into files so far."""

    def __init__(self) -> None:
        self._lines_by_file_name: defaultdict[str, set[str]] = defaultdict(set)

    def record_write(self, call: Call) -> Call:
        """Remember what the call writes to a file, and return the call without that text."""
        written_texts = texts_written_by(call)
        if not written_texts:
            return call
        file_name = PurePosixPath(paths_in(call)[0]).name
        lines = {line.strip() for text in written_texts.values() for line in text.splitlines()}
        self._lines_by_file_name[file_name] |= {line for line in lines if any(map(str.isalnum, line))}
        return Call(name=call.name, args=call.args | dict.fromkeys(written_texts, LEFT_OUT))

    def lines_of_named_files(self, call: Call, result: str) -> set[str]:
        """Return the lines that the model wrote to the files that a call or its result names.

        Such a line proves nothing if the result hands it back.
        """
        call_and_result = f"{call.args} {result}"
        lines: set[str] = set()
        for file_name, file_lines in self._lines_by_file_name.items():
            if file_name in call_and_result:
                lines |= file_lines
        return lines


def without_lines(text: str, model_lines: frozenset[str]) -> str:
    """Return the text with an ellipsis for each line that contains one of the model's lines.

    A line need not equal the model's, since an edit may have changed only part of it.
    """
    lines = []
    for line in text.split("\n"):
        is_the_models = any(model_line in line for model_line in model_lines)
        lines.append(LEFT_OUT if is_the_models else line)
    return "\n".join(lines)


def without_transcripts(search_result: str) -> str:
    """Return a search's result with an ellipsis for each line that it found in a saved transcript.

    Those are the lines with a transcript's path, and the indented lines below them.
    """
    folder = f"/{_TRANSCRIPT_FOLDER}/"
    if folder not in search_result:
        return search_result
    lines = []
    is_in_transcript = False
    for line in search_result.split("\n"):
        is_indented = line[:1].isspace()
        is_in_transcript = folder in line or (is_in_transcript and is_indented)
        lines.append(LEFT_OUT if is_in_transcript else line)
    return "\n".join(lines)
