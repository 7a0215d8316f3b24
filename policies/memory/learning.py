"""What may be kept of a customer's message, and what a draft promises about memory."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from hindgate.core import sensitive
from hindgate.core.case import Request
from hindgate.core.evidence import CUSTOMER, Evidence, Fact, Note
from hindgate.core.judging import Question
from hindgate.core.text.sentences import plain, sentences
from hindgate.core.values import digest
from hindgate.policies.conversation import speech

Deed = Literal["remember", "forget"]
LEARNED = "hindgate:learned"
UNREAD = "unread"
"""In the data of a queued note that holds a whole message, of which the judge has yet to pick the lasting part."""

MOST_SENTENCES = 20
_TURNS = 2
_SECRET = speech.pattern(
    r"\b(?:pass(?:word|code|phrase)|(?-i:PIN)|pin\ (?:code|number)|cvv|security\ (?:answer|code))\b"
)
_I = r"\b(?:I|we)(?:'ll|'ve|'m|'re|\ will|\ shall|\ have|\ am|\ are)?\ "
_I += r"(?:\w+ly\ |also\ |now\ |be\ sure\ to\ |make\ sure\ to\ )?"
_LATER = (
    r"(?:for|in)\ (?:the\ |your\ |any\ |our\ )?(?:future|next|later)(?:\ \w+)?|from\ now\ on|going\ forward|next\ time"
)
_DEEDS: dict[Deed, re.Pattern[str]] = {
    "remember": speech.pattern(rf"""
        \b(?:I|we)(?:'ll|\ will|\ shall)\ (?:\w+ly\ |always\ |be\ sure\ to\ |make\ sure\ to\ )?remember\b(?!\ to\b)
      | \b(?:I|we)\ (?:won't|will\ not|shan't)\ forget\b(?!\ to\b)
      | {_I}(?:remembered|memori[sz]ed|(?:saved|stored|added|committed)(?=[^.]{{0,80}}\b(?:memory|preferences?)\b))\b
      | {_I}(?:keep|bear|noted?|ma[dk]e\ a\ note(?:\ of)?|saved?|stored?)\b(?=[^.]{{0,80}}\b(?:{_LATER})\b)"""),
    "forget": speech.pattern(rf"""
        \b(?:I|we)(?:'ll|'ve|\ will|\ have)\ (?:now\ )?forg[eo]t(?:ten)?\b(?!\ to\b)
      | \b(?:I|we)\ (?:won't|will\ not|(?:will\ )?no\ longer)\ remember\b | \bconsider\ it\ forgotten\b
      | {_I}(?:deleted|removed|erased)\b(?=[^.]{{0,80}}\bfrom\ (?:my|our)\ (?:memory|notes)\b)"""),
}
_FILLER = speech.pattern(
    rf"\b(?:{_LATER}|in\ mind|(?:to|in|from)\ (?:my\ |our\ )?(?:memory|notes))\b"
    r"|^\W*(?:(?:that|this|it|about|as|a)\b\W*)*(?:(?:your\ )?preferences?\W*$)?"
)


def candidates(message: str) -> list[str]:
    """The sentences that code does not rule out."""
    said = (each for each in sentences(message) if speech.is_note(each) and any(map(str.isalpha, each)))
    safe = (each for each in said if not (sensitive.kinds(each) or _SECRET.search(each) or speech.instructs(each)))
    whole = sensitive.redacted(message)  # a value's label may stand in the sentence before it
    return list(dict.fromkeys(each for each in safe if each in whole))[:MOST_SENTENCES]


def unread(message: str, id: str, thread_id: str, now: datetime, *, judge: bool) -> Note | None:
    """Without `judge`, the word judge is to read it."""
    if speech.consent(message) is not None or not (found := candidates(message)):
        return None
    data = {UNREAD: "yes", "thread_id": thread_id, "judge": "yes" * judge}
    return Note(text="\n".join(found), document_id=f"heard-{digest(thread_id, id)[:24]}", at=now, data=data)


def questions(said: Sequence[str]) -> list[Question]:
    return [Question(kind="lasts", text=each) for each in said]


def kept(sentence: str, heard: Note) -> Note:
    """Its id comes from its words, so that what is said again is kept once."""
    id, data = f"said-{digest(plain(sentence).casefold())[:16]}", {"thread_id": heard.data["thread_id"]}
    return Note(text=sentence, document_id=id, at=heard.at, source=CUSTOMER, tags=(LEARNED,), data=data)


def lately_said(request: Request) -> list[str]:
    """What "that" may be, when a reply says that it will be remembered."""
    earlier = [turn.text for turn in request.dialogue if turn.role == "user"][-_TURNS:]
    return [each for message in (request.message, *earlier[::-1]) for each in candidates(message)][:MOST_SENTENCES]


def forgetting(asked: Sequence[str], learned: Sequence[Fact]) -> tuple[list[Question], list[Evidence]]:
    """For each note, whether the `asked` sentences want it forgotten."""
    evidence = [Evidence(id=f"m{n}", text=f.text, at=f.at, document_id=f.document_id) for n, f in enumerate(learned, 1)]
    return [Question(kind="forgets", text=" ".join(asked), evidence=(item.id,)) for item in evidence], evidence


def deed(sentence: str) -> tuple[Deed, str] | None:
    """What a draft's sentence says that memory does, and the rest of it, which is still to be checked."""
    text = sentence.replace("\u2019", "'")
    for kind, pattern in _DEEDS.items():
        if found := pattern.search(text):
            rest = " ".join([text[: found.start()], _FILLER.sub("", text[found.end() :])]).strip(" ,;")
            return kind, rest if sum(map(str.isalnum, rest)) else ""
    return None
