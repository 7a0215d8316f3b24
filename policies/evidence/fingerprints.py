"""Knowing a model's line in a file again, long after its call is gone, without keeping its words."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence

from hindgate.core.actions import Call
from hindgate.core.text import json_records
from hindgate.policies.evidence import scratch_files

_WORDS_IN_A_PIECE = 8
_WORDS_IN_A_PHRASE = 3
_WORD = re.compile(r"\w+")
_NAME = re.compile(r"[\w.-]+")
_NAME_IN_A_TEXT = re.compile(r"(?<![\w.@-])[\w-][\w.-]*\.[a-zA-Z]\w*|(?<=[/\\])[\w.-]*\w")


def name_of(path: str) -> str:
    """Return the end of a path, which is the same however the file is reached."""
    names: list[str] = _NAME.findall(path)
    return names[-1] if names else path


def files_named(text: str, call: Call | None = None) -> set[str]:
    """Return whatever may be a file's name in a text, and in the call that gave it."""
    names = set(_NAME_IN_A_TEXT.findall(text))
    for argument in json_records.scalars(call.args) if call else ():
        if isinstance(argument, str):
            names |= set(_NAME_IN_A_TEXT.findall(argument))
    return names | {name_of(path) for path in (scratch_files.paths_in(call) if call else ())}


def of_new_lines(call: Call) -> set[str]:
    """Return the fingerprints of what a call writes to a file. A line that an edit only repeats is not new."""
    written = scratch_files.texts_written_by(call)
    others = [text for key, text in call.args.items() if key not in written and isinstance(text, str)]
    repeated = {line.strip() for text in others for line in text.splitlines()}
    found = set()
    for line in "\n".join(written.values()).splitlines():
        if line.strip() not in repeated:
            words = _WORD.findall(line)
            last = max(0, len(words) - _WORDS_IN_A_PIECE)
            starts = [*range(0, last, _WORDS_IN_A_PIECE), last] if words else []
            found |= {_fingerprint(words[start : start + _WORDS_IN_A_PIECE]) for start in starts}
    return found


def within(line: str, *, telling: bool) -> set[str]:
    """Return the fingerprint of each run of words in a line.

    With `telling`, leave out a run that another author may use too: a word or two of a longer line, with no figure.
    """
    words = _WORD.findall(line)
    return {_fingerprint(run) for run in _runs(words) if not telling or _is_telling(run, words)}


def without_lines(text: str, written: Collection[str], *, telling: bool) -> str:
    """Return the text without each line that has one of the `written` fingerprints."""
    lines = text.split("\n")
    return "\n".join(
        line if within(line, telling=telling).isdisjoint(written) else scratch_files.LEFT_OUT for line in lines
    )


def _runs(words: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(len(words)):
        for end in range(start + 1, min(start + _WORDS_IN_A_PIECE, len(words)) + 1):
            yield words[start:end]


def _is_telling(run: Sequence[str], line: Sequence[str]) -> bool:
    return len(run) >= min(_WORDS_IN_A_PHRASE, len(line) / 2) or any(word[0].isdigit() for word in run)


def _fingerprint(words: Sequence[str]) -> str:
    return hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()
