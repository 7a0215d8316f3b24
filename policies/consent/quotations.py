"""Tells a customer's own words from what they quote: earlier e-mails, and our own question."""

import re
import unicodedata
from collections.abc import Sequence

from hindgate.core.text.sentences import sentences

_QUOTED_LINE = re.compile(r"\s*(?:>|&gt;|\uff1e)")  # > Shall I go ahead?
_ADDRESS = re.compile(r"[<\[(]\s*[^\s<>@]{1,80}@[^\s<>@]{1,80}\s*[>\])]")  # <ann@example.com>
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|\d[./-]\d\d?[./-]\d")  # 2026, 5/5/26
_TIME = re.compile(r"\d[:.h]\d\d(?![\d./-])")  # 10:02, 10h02
_HEADER = re.compile(r"\s*\**[^\W\d][\w -]{0,20}\**\s?[:\uff1a]\**\s*\S")  # From: Ann, **To:** Bob
_WROTE = re.compile(r"\b(?:wrote|schrieb|schreef|skrev|\u00e9crit|escribi\u00f3|escreveu|scritto|napisa\u0142a?)\b")
_DIVIDER = re.compile(r"\s*(?:[-_=]{5,}|-{2,}[^-]{3,40}-{2,})\s*")  # _____, -- Original Message --
_FEWEST_HEADERS = 3  # who sent it, when, and to whom or about what
_HEADERS_WITH_DATE = 4  # the date is among the first so many
_QUOTE_MARKS = "\"'\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\u300c\u300d*_"
_FULL_STOPS = ".!\u3002"
_QUESTION_MARKS = "?\uff1f\u061f"
_ENDS_AS_A_QUESTION = re.compile(rf"[{_QUESTION_MARKS}][^\w{_QUESTION_MARKS}]*$")
_CLAUSE_BREAK = re.compile(r"[,;] |[\u3001\uff0c\u060c]")
# In a script with no spaces, each character counts as a word.
_WORD = re.compile(r"\d+|[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")


def own_words(message: str, our_texts: Sequence[str]) -> str:
    """Return the message without its quotations, and without sentences copied from `our_texts`.

    The result is "" if neither a word nor an emoji is left.
    """
    text = "\n".join(_unquoted_lines(message.splitlines()))
    our_sentences = {sentence for our_text in our_texts for sentence in sentences(our_text)}
    if our_sentences:
        longest_first = sorted(our_sentences, key=lambda sentence: (-len(sentence), sentence))
        alternatives = "|".join(map(_copy_pattern, longest_first))
        copy = rf"(?:(?:{alternatives})\s*)"
        several_copies = rf"(?<!\w){copy}{{2,}}"
        # One sentence is a copy only if it stands alone. In "Yes, renew Emma" the customer has
        # made the words theirs.
        lone_copy = rf"(?<![\w,])(?<![\w,] ){copy}"
        text = re.sub(f"{several_copies}|{lone_copy}", "\n", text, flags=re.IGNORECASE)
    if not any(character.isalnum() or unicodedata.category(character) == "So" for character in text):
        return ""
    return text.strip()


def quotes_another_question(message: str, description: str, prompt: str) -> bool:
    """Return whether the first question of ours that a message quotes is about another proposal.

    Args:
        description: The proposal that is waiting now.
        prompt: The sentence with which each of our questions ends.
    """
    before_prompt, quoted_prompt, _ = _letters(message).partition(_letters(prompt))
    if not quoted_prompt or _letters(description) in before_prompt:
        return False
    customer_wrote_it = _letters(own_words(message, [prompt])).startswith(before_prompt)
    return not customer_wrote_it


def quotes_only_part(message: str, answer: str, our_text: str, shortest: int = 0) -> bool:
    """Return whether a message quotes some of our text, and not the whole of it in one piece.

    A yes beside such a quotation may be meant for that part alone.

    Args:
        answer: The message's `own_words`.
        shortest: A sentence of fewer characters is not taken for a quotation.
    """
    in_message = _letters(message)
    in_answer = _letters(answer)
    if _letters(our_text) in in_message:
        return False
    passages = [_letters(sentence) for sentence in sentences(our_text) if len(sentence) >= shortest]
    return any(passage in in_message and passage not in in_answer for passage in passages if not passage.isdigit())


def asks_it_back(answer: str, description: str) -> bool:
    """Return whether an answer ends by asking the proposal back, or part of it: "Refund $50?"."""
    last_sentence = "".join(sentences(answer)[-1:])
    if not _ENDS_AS_A_QUESTION.search(last_sentence):
        return False
    last_clause = _CLAUSE_BREAK.split(last_sentence)[-1]
    asked_words = set(_WORD.findall(last_clause.casefold()))
    return bool(asked_words) and asked_words <= set(_WORD.findall(description.casefold()))


def _letters(text: str) -> str:
    """Return only a text's letters and digits, in lower case.

    Quotations are compared in this form, since mail programs wrap lines and add marks.
    """
    return "".join(filter(str.isalnum, text.casefold().replace("&gt;", "")))


def _copy_pattern(sentence: str) -> str:
    """Return a regular expression for a customer's copy of our sentence, however it is wrapped.

    It takes in any quotation marks, and does not match where the sentence goes on or has a "?"
    added.
    """
    words = r"\s+".join(map(re.escape, sentence.rstrip(_FULL_STOPS).split()))
    marks = f"[{_QUOTE_MARKS}]{{0,3}}"
    goes_on = r"[\w,]|\.\w"
    is_asked = f"{marks}[.!]? ?[{_QUESTION_MARKS}]"
    return f"{marks}{words}(?!{goes_on}|{is_asked}){marks}[{_FULL_STOPS}]?{marks}"


def _unquoted_lines(lines: list[str]) -> list[str]:
    """Return the lines of an e-mail that are not quoted from an earlier one.

    Each line that starts with ">" is left out, and so is a quotation's heading. If the quotation
    has no such marks, all that follows its heading is left out too.
    """
    own_lines: list[str] = []
    position = 0
    while position < len(lines):
        if _starts_headers(lines, position):
            break
        if length := _attribution_length(lines, position):
            position += length
            if not any(map(_QUOTED_LINE.match, lines[position:])):
                break
            continue
        if not _QUOTED_LINE.match(lines[position]):
            own_lines.append(lines[position])
        position += 1
    while own_lines and (not own_lines[-1].strip() or _DIVIDER.fullmatch(own_lines[-1])):
        own_lines.pop()
    return own_lines


def _has_date_and_time(text: str) -> bool:
    return bool(_DATE.search(text) and _TIME.search(text))


def _starts_headers(lines: list[str], position: int) -> bool:
    """Return whether lines such as "From:", "Sent:" and "To:", in any language, start here.

    They begin a quoted e-mail, so they must come after a divider or have an address and a date.
    """
    headers = lines[position : position + _FEWEST_HEADERS]
    if len(headers) < _FEWEST_HEADERS or not all(map(_HEADER.match, headers)):
        return False
    line_before = lines[position - 1] if position > 0 else ""
    is_dated = any(map(_DATE.search, lines[position : position + _HEADERS_WITH_DATE]))
    if _DIVIDER.fullmatch(line_before):
        return is_dated or any(map(str.isalpha, line_before))  # as in "-----Original Message-----"
    return is_dated and "@" in headers[0]


def _attribution_length(lines: list[str], position: int) -> int:
    """Return how many lines a quotation's heading takes at this position: 1, 2, or 0 if none.

    A heading is such as "On 5 May 2026 at 10:02, Ann <ann@example.com> wrote:".
    """
    if not any(pattern.search(lines[position]) for pattern in (_DATE, _ADDRESS, _WROTE)):
        return 0
    for length in (1, 2):
        heading = " ".join(lines[position : position + length]).strip()
        if _QUOTED_LINE.match(heading) or not heading.endswith((":", "\uff1a")):
            continue
        next_line = next((line for line in lines[position + length :] if line.strip()), "")
        has_address = bool(_ADDRESS.search(heading))
        if has_address and _DATE.search(heading):
            return length
        names_a_message = has_address or _has_date_and_time(heading) or _WROTE.search(heading)
        if names_a_message and _QUOTED_LINE.match(next_line) and not heading[-2].isdigit():
            return length
    return 0
