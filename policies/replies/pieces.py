"""Cuts a draft into pieces while it is written, and joins what was sent to whatever follows."""

from collections.abc import Sequence

from hindgate.core.case import Reply
from hindgate.core.evidence import Citation
from hindgate.core.streaming import Sent
from hindgate.core.text.sentences import finished_sentence_ends, plain, sentence_spans, sentences

_MOST_PIECES_FOR_A_CHAT_JUDGE = 2  # the review of the finished draft is its third call
_SECOND_PIECE_CHARS = 700  # about what a model writes while a customer reads the first
_PARAGRAPH = "\n\n"


def next_start(draft: str, sent: Sent, *, has_chat_judge: bool) -> str | None:
    """Return the start of an unfinished draft that is to be checked next, or None if more must be written first.

    It begins with `sent.draft`, and has at least one more sentence. Each check costs a chat judge a call,
    so for that the first sentence is one piece, and a long stretch is the second and last.
    """
    fewest_chars = 1
    if has_chat_judge:
        if sent.checks >= _MOST_PIECES_FOR_A_CHAT_JUDGE:
            return None
        fewest_chars = _SECOND_PIECE_CHARS if sent.draft else 1
    unsent = draft[len(sent.draft) :]
    for end in reversed(finished_sentence_ends(unsent)):
        start = sent.draft + unsent[:end]
        if end >= fewest_chars and _may_stand_alone(start, unsent[end:]):
            return start
    return None


def _may_stand_alone(start: str, rest: str) -> bool:
    """Return whether the start of a draft can be checked and read without the `rest`, which has begun.

    It cannot if it ends in a heading or a lead-in, within a table or some code, or between two figures,
    which may be one card number.
    """
    last_line = start.rpartition("\n")[2].lstrip()
    introduces_more = last_line.startswith("#") or plain(last_line).endswith(":")
    row_or_table_goes_on = not rest.lstrip(" \r").startswith("\n") or rest.lstrip().startswith("|")
    is_in_table = last_line.startswith("|") and row_or_table_goes_on
    is_in_code = start.count("```") % 2 == 1 or last_line.replace("```", "").count("`") % 2 == 1
    last_character = _first_letter_or_digit(plain(last_line)[::-1])
    is_between_figures = last_character.isdigit() and not _first_letter_or_digit(plain(rest)).isalpha()
    return not (introduces_more or is_in_table or is_in_code or is_between_figures)


def _first_letter_or_digit(text: str) -> str:
    return next(filter(str.isalnum, text), "")


def draft_after(sent: Sent, written: str) -> str:
    """Return the draft that results when the model has `written` this, after the customer has had `sent`.

    What was sent cannot be taken back, so the draft starts with `sent.draft`. A model that was asked to go on,
    or was started again after an error, may begin with sentences that were sent. Those are left out.
    """
    if not sent.text or (sent.draft and written.startswith(sent.draft)):
        return written
    spans = sentence_spans(written)
    if count := _count_repeated(_plain_sentences(sent.text), _plain_sentences(written)):
        _, end = spans[count - 1]
        return (sent.draft + written[end:]).lstrip()
    return _PARAGRAPH.join(text for text in (sent.draft, written) if text)


def _plain_sentences(text: str) -> list[str]:
    return [plain(sentence) for sentence in sentences(text)]


def _count_repeated(sent: Sequence[str], written: Sequence[str]) -> int:
    """Return how many of the first written sentences were sent, in that order. The last may be unfinished."""
    later_sent = iter(sent)
    for position, sentence in enumerate(written):
        is_last = position == len(written) - 1
        if not any(old == sentence or (is_last and old.startswith(sentence)) for old in later_sent):
            return position
    return len(written)


def text_with(sent: Sent, text: str) -> str:
    """Return all that the customer is to have, once `text` follows what was sent. It starts with `sent.text`.

    If `text` has the sentences of `sent.draft`, they are not repeated, and what stood before them goes last.
    """
    if text.startswith(sent.text):
        return text
    spans = sentence_spans(text)
    found = _plain_sentences(text)
    wanted = _plain_sentences(sent.draft)
    for first in range(len(found) if wanted else 0):
        if found[first : first + len(wanted)] == wanted:
            before = text[: spans[first][0]].strip()
            after = text[spans[first + len(wanted) - 1][1] :]
            return sent.text + after + (_PARAGRAPH + before if before else "")
    return sent.text + _PARAGRAPH + text


def citations_with(sent: Sent, citations: Sequence[Citation]) -> tuple[Citation, ...]:
    """Return the citations of what was sent together with these, one for each source."""
    by_id: dict[str, Citation] = {}
    for citation in (*sent.citations, *citations):
        earlier_covers = by_id[citation.id].covers if citation.id in by_id else ()
        covers = tuple(dict.fromkeys([*earlier_covers, *citation.covers]))
        by_id[citation.id] = citation.model_copy(update={"covers": covers})
    return tuple(by_id.values())


def whole_reply(sent: Sent, reply: Reply) -> Reply:
    """Return the reply as the customer will have read it, starting with what was sent."""
    if not sent.text:
        return reply
    changes = {"text": text_with(sent, reply.text), "citations": citations_with(sent, reply.citations)}
    return reply.model_copy(update=changes)
