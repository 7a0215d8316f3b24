"""Recognises a line that a model wrote to a file, long after the call, without storing its words.

A fingerprint is a hash of up to eight words in a row.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence

from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.policies.evidence import scratch_files

_MAX_WORDS_IN_A_RUN = 8
_MIN_WORDS_IN_A_DISTINCTIVE_RUN = 3
_WORD = re.compile(r"\w+")
_PATH_PART = re.compile(r"[\w.-]+")
_NAME_WITH_EXTENSION = r"(?<![\w.@-])[\w-][\w.-]*\.[a-zA-Z]\w*"
_NAME_AFTER_A_SLASH = r"(?<=[/\\])[\w.-]*\w"
_FILE_NAME = re.compile(f"{_NAME_WITH_EXTENSION}|{_NAME_AFTER_A_SLASH}")


def file_name(path: str) -> str:
    """Return the file's name, which is the same by whatever path: "b.md" for "notes/b.md"."""
    parts: list[str] = _PATH_PART.findall(path)
    return parts[-1] if parts else path


def find_file_names(text: str, call: Call | None = None) -> set[str]:
    """Return the possible file names in a text, and in the arguments of the call that gave it.

    They say which files' fingerprints the text must be checked against.
    """
    names = set(_FILE_NAME.findall(text))
    if call is None:
        return names
    for argument in json_records.scalars(call.args):
        if isinstance(argument, str):
            names.update(_FILE_NAME.findall(argument))
    names.update(file_name(path) for path in scratch_files.paths_in(call))
    return names


def fingerprint_written_lines(call: Call) -> set[str]:
    """Return hashes by which to recognise the lines that a call writes to a file, if any.

    A line that an edit only repeats from the text that it replaces is left out.
    """
    written_texts = scratch_files.texts_written_by(call)
    other_texts = [text for key, text in call.args.items() if key not in written_texts and isinstance(text, str)]
    repeated_lines = {line.strip() for text in other_texts for line in text.splitlines()}
    fingerprints: set[str] = set()
    for line in "\n".join(written_texts.values()).splitlines():
        if line.strip() not in repeated_lines:
            fingerprints.update(map(_fingerprint, _covering_runs(_WORD.findall(line))))
    return fingerprints


def fingerprint_all_runs(line: str, *, distinctive_only: bool) -> set[str]:
    """Return the hash of every run of one to eight words in a line, to match a model's lines.

    With `distinctive_only`, leave out a run that another author may use too: a word or two of a
    longer line, with no figure.
    """
    words = _WORD.findall(line)
    return {_fingerprint(run) for run in _all_runs(words) if not distinctive_only or _is_distinctive(run, words)}


def without_lines(text: str, written: Collection[str], *, distinctive_only: bool) -> str:
    """Return the text with an ellipsis for each line in which a model's own words come back.

    `written` has the fingerprints of the lines that it wrote to files. With `distinctive_only`, a
    word or two that any author might use is not enough to remove a longer line.
    """
    lines = []
    for line in text.split("\n"):
        is_the_models = not fingerprint_all_runs(line, distinctive_only=distinctive_only).isdisjoint(written)
        lines.append(scratch_files.LEFT_OUT if is_the_models else line)
    return "\n".join(lines)


def _covering_runs(words: Sequence[str]) -> list[Sequence[str]]:
    """Return a line's words in runs of eight, whose hashes recognise the model's line later.

    The last run may overlap the one before, and fewer than eight words make one run.
    """
    if not words:
        return []
    last_start = max(0, len(words) - _MAX_WORDS_IN_A_RUN)
    starts = [*range(0, last_start, _MAX_WORDS_IN_A_RUN), last_start]
    return [words[start : start + _MAX_WORDS_IN_A_RUN] for start in starts]


def _all_runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield every run of one to eight words, any of which may be a line that a model wrote."""
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MAX_WORDS_IN_A_RUN, len(words)) + 1):
            yield words[start:end]


def _is_distinctive(run: Sequence[str], line_words: Sequence[str]) -> bool:
    """Return whether a run of words is enough to show that a model wrote its line.

    It is if it has at least three words, or half of the line's, or a figure.
    """
    min_words = min(_MIN_WORDS_IN_A_DISTINCTIVE_RUN, len(line_words) / 2)
    return len(run) >= min_words or any(word[0].isdigit() for word in run)


def _fingerprint(words: Sequence[str]) -> str:
    """Return a hash of the words, in 16 hexadecimal digits, that is stored in place of them."""
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()
