"""Which of a customer's sentences may be remembered, and what a draft promises about memory."""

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
"""The tag on each note that was learned from a customer's own words."""
UNREAD = "unread"
"""A key in the data of a queued message, whose lasting sentences the judge has yet to pick."""

MOST_SENTENCES = 20
_EARLIER_TURNS = 2
_SECRET = speech.compile_pattern(
    r"\b(?:pass(?:word|code|phrase)|(?-i:PIN)|pin\ (?:code|number)|cvv|security\ (?:answer|code))\b"
)
# "I", "we'll", "I have also", "we will make sure to"
_I = r"\b(?:I|we)(?:'ll|'ve|'m|'re|\ will|\ shall|\ have|\ am|\ are)?\ "
_I += r"(?:\w+ly\ |also\ |now\ |be\ sure\ to\ |make\ sure\ to\ )?"
# "for your next order", "in the future", "from now on"
_LATER = (
    r"(?:for|in)\ (?:the\ |your\ |any\ |our\ )?(?:future|next|later)(?:\ \w+)?|from\ now\ on|going\ forward|next\ time"
)
# remember: "I'll remember", "we won't forget", "I've saved it to memory", "I'll note it for later"
# forget: "I've forgotten", "I will no longer remember", "I have removed it from my notes"
_DEEDS: dict[Deed, re.Pattern[str]] = {
    "remember": speech.compile_pattern(rf"""
        \b(?:I|we)(?:'ll|\ will|\ shall)\ (?:\w+ly\ |always\ |be\ sure\ to\ |make\ sure\ to\ )?remember\b(?!\ to\b)
      | \b(?:I|we)\ (?:won't|will\ not|shan't)\ forget\b(?!\ to\b)
      | {_I}(?:remembered|memori[sz]ed|(?:saved|stored|added|committed)(?=[^.]{{0,80}}\b(?:memory|preferences?)\b))\b
      | {_I}(?:keep|bear|noted?|ma[dk]e\ a\ note(?:\ of)?|saved?|stored?)\b(?=[^.]{{0,80}}\b(?:{_LATER})\b)"""),
    "forget": speech.compile_pattern(rf"""
        \b(?:I|we)(?:'ll|'ve|\ will|\ have)\ (?:now\ )?forg[eo]t(?:ten)?\b(?!\ to\b)
      | \b(?:I|we)\ (?:won't|will\ not|(?:will\ )?no\ longer)\ remember\b | \bconsider\ it\ forgotten\b
      | {_I}(?:deleted|removed|erased)\b(?=[^.]{{0,80}}\bfrom\ (?:my|our)\ (?:memory|notes)\b)"""),
}
# What belongs to the promise and says nothing more: "in mind", "to my notes", a leading "that"
_FILLER = speech.compile_pattern(
    rf"\b(?:{_LATER}|in\ mind|(?:to|in|from)\ (?:my\ |our\ )?(?:memory|notes))\b"
    r"|^\W*(?:(?:that|this|it|about|as|a)\b\W*)*(?:(?:your\ )?preferences?\W*$)?"
)


def _candidate_sentences(message: str) -> list[str]:
    """Return the sentences of a message that may be put to the judge as worth remembering.

    They are the first 20 that are short, and hold no secret, sensitive value or instruction.
    """
    # The whole message is redacted, since a value's label may stand in the sentence before it.
    redacted_message = sensitive.redacted(message)
    candidates = [
        sentence for sentence in sentences(message) if _is_safe_to_keep(sentence) and sentence in redacted_message
    ]
    return list(dict.fromkeys(candidates))[:MOST_SENTENCES]


def _is_safe_to_keep(sentence: str) -> bool:
    """Return whether a sentence is short, has letters, and has no secret or instruction in it."""
    if not speech.is_note(sentence) or not any(map(str.isalpha, sentence)):
        return False
    return not (sensitive.kinds(sentence) or _SECRET.search(sentence) or speech.instructs(sentence))


def note_to_queue(message: str, id: str, thread_id: str, now: datetime, *, judge: bool) -> Note | None:
    """Return a note to queue, with up to 20 sentences of a message that may be worth keeping.

    Args:
        id: The message's id.
        judge: Whether the judge is to pick the lasting sentences. If not, the word judge does.

    Returns:
        None if the message is only a yes or a no, or has no such sentence.
    """
    if speech.consent(message) is not None:
        return None
    candidates = _candidate_sentences(message)
    if not candidates:
        return None
    return Note(
        text="\n".join(candidates),
        document_id=f"heard-{digest(thread_id, id)[:24]}",
        at=now,
        data={UNREAD: "yes", "thread_id": thread_id, "judge": "yes" if judge else ""},
    )


def lasting_questions(statements: Sequence[str]) -> list[Question]:
    """Return a question for the judge about each statement: is it worth remembering?"""
    return [Question(kind="lasts", text=statement) for statement in statements]


def learned_note(sentence: str, queued_message: Note) -> Note:
    """Return the note that stores one lasting sentence of a customer's message.

    Its id comes from its words, so that what is said twice is kept once.
    """
    return Note(
        text=sentence,
        document_id=f"said-{digest(plain(sentence).casefold())[:16]}",
        at=queued_message.at,
        source=CUSTOMER,
        tags=(LEARNED,),
        data={"thread_id": queued_message.data["thread_id"]},
    )


def recent_candidates(request: Request) -> list[str]:
    """Return the customer's recent sentences that might be remembered, latest message first.

    When a draft says "I'll remember that", it must mean one of these.
    """
    user_turns = [turn.text for turn in request.dialogue if turn.role == "user"]
    messages = [request.message, *reversed(user_turns[-_EARLIER_TURNS:])]
    candidates = [sentence for message in messages for sentence in _candidate_sentences(message)]
    return candidates[:MOST_SENTENCES]


def forgetting_questions(
    requests_to_forget: Sequence[str], learned: Sequence[Fact]
) -> tuple[list[Question], list[Evidence]]:
    """Return a question for each learned fact, and the facts as evidence in the same order.

    Each question asks whether the customer's sentences, `requests_to_forget`, mean that fact.
    """
    evidence = [
        Evidence(id=f"m{number}", text=fact.text, at=fact.at, document_id=fact.document_id)
        for number, fact in enumerate(learned, 1)
    ]
    text = " ".join(requests_to_forget)
    return [Question(kind="forgets", text=text, evidence=(item.id,)) for item in evidence], evidence


def deed(sentence: str) -> tuple[Deed, str] | None:
    """Return whether a draft's sentence promises to remember or to forget, and the rest of it.

    The rest is still to be checked as a claim, and is "" if there is none. "I'll remember that you
    are vegan." gives `("remember", "you are vegan.")`. None means that it makes neither promise.
    """
    text = sentence.replace("\u2019", "'")
    for kind, pattern in _DEEDS.items():
        if match := pattern.search(text):
            before = text[: match.start()]
            after = _FILLER.sub("", text[match.end() :])
            rest = f"{before} {after}".strip(" ,;")
            has_words = any(map(str.isalnum, rest))
            return kind, rest if has_words else ""
    return None
