"""Tells a customer's own words from what they quote: an e-mail's earlier messages, and our own question."""

import re
import unicodedata
from collections.abc import Sequence

from hindgate.core.text.sentences import sentences

_MARKED = re.compile(r"\s*(?:>|&gt;|\uff1e)")
_ADDRESS = re.compile(r"[<\[(]\s*[^\s<>@]{1,80}@[^\s<>@]{1,80}\s*[>\])]")
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|\d[./-]\d\d?[./-]\d")
_TIME = re.compile(r"\d[:.h]\d\d(?![\d./-])")
_HEADER = re.compile(r"\s*\**[^\W\d][\w -]{0,20}\**\s?[:\uff1a]\**\s*\S")
_WROTE = re.compile(r"\b(?:wrote|schrieb|schreef|skrev|\u00e9crit|escribi\u00f3|escreveu|scritto|napisa\u0142a?)\b")
_RULE = re.compile(r"\s*(?:[-_=]{5,}|-{2,}[^-]{3,40}-{2,})\s*")
_FEWEST_HEADERS = 3  # who sent it, when, and to whom or about what
_QUOTE_MARKS = "\"'\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\u300c\u300d*_"
_FULL_STOPS = ".!\u3002"
_QUESTION_MARKS = "?\uff1f\u061f"
_ENDS_AS_A_QUESTION = re.compile(rf"[{_QUESTION_MARKS}][^\w{_QUESTION_MARKS}]*$")
_CLAUSE_BREAK = re.compile(r"[,;] |[\u3001\uff0c\u060c]")
_WORD = re.compile(r"\d+|[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|[^\W\d_]+")  # with no spaces, each character


def own_words(message: str, our_texts: Sequence[str]) -> str:
    """Return the message without its quotations, and without any sentence that is copied from `our_texts`."""
    text = "\n".join(_unquoted_lines(message.splitlines()))
    our_sentences = {sentence for each in our_texts for sentence in sentences(each)}
    patterns = [_copy_of(sentence) for sentence in sorted(our_sentences, key=lambda each: (-len(each), each))]
    if patterns:
        copy = rf"(?:(?:{'|'.join(patterns)})\s*)"
        # One sentence is a copy only if it stands alone. In "Yes, renew Emma" the customer has made the words theirs.
        text = re.sub(rf"(?<!\w){copy}{{2,}}|(?<![\w,])(?<![\w,] ){copy}", "\n", text, flags=re.IGNORECASE)
    if not any(character.isalnum() or unicodedata.category(character) == "So" for character in text):
        return ""  # neither a word nor an emoji is left
    return text.strip()


def quotes_another_question(message: str, description: str, prompt: str) -> bool:
    """Whether the first question of ours that a message quotes is about another proposal than the one described.

    `prompt` is the sentence with which each of our questions ends.
    """
    quoted_before, found, _ = _letters(message).partition(_letters(prompt))
    if not found or _letters(description) in quoted_before:
        return False
    return not _letters(own_words(message, [prompt])).startswith(quoted_before)


def asks_it_back(answer: str, description: str) -> bool:
    """Whether an answer ends by putting the proposal, or a part of it, as a question: "Refund $50?"."""
    last_sentence = "".join(sentences(answer)[-1:])
    if not _ENDS_AS_A_QUESTION.search(last_sentence):
        return False
    asked = set(_WORD.findall(_CLAUSE_BREAK.split(last_sentence)[-1].casefold()))
    return bool(asked) and asked <= set(_WORD.findall(description.casefold()))


def _letters(text: str) -> str:
    """Mail programs wrap lines and add marks, so quotations are compared by their letters and digits."""
    return "".join(filter(str.isalnum, text.casefold().replace("&gt;", "")))


def _copy_of(sentence: str) -> str:
    """A pattern for the sentence, however it is wrapped or put in quotation marks. With a "?" added it is no copy."""
    words = r"\s+".join(map(re.escape, sentence.rstrip(_FULL_STOPS).split()))
    marks = f"[{_QUOTE_MARKS}]{{0,3}}"
    return rf"{marks}{words}(?![\w,]|\.\w|{marks}[.!]? ?[{_QUESTION_MARKS}]){marks}[{_FULL_STOPS}]?{marks}"


def _unquoted_lines(lines: list[str]) -> list[str]:
    """Leave out each line that is marked with ">", and all that follows the heading of an unmarked quotation."""
    kept: list[str] = []
    position = 0
    while position < len(lines):
        if _starts_headers(lines, position):
            break
        if length := _attribution_length(lines, position):
            position += length
            if not any(map(_MARKED.match, lines[position:])):
                break
            continue
        if not _MARKED.match(lines[position]):
            kept.append(lines[position])
        position += 1
    while kept and (not kept[-1].strip() or _RULE.fullmatch(kept[-1])):
        kept.pop()
    return kept


def _is_stamped(text: str) -> bool:
    return bool(_DATE.search(text) and _TIME.search(text))


def _starts_headers(lines: list[str], position: int) -> bool:
    """Whether lines such as "From:", "Sent:" and "To:" start here, in any language."""
    headers = lines[position : position + _FEWEST_HEADERS]
    if len(headers) < _FEWEST_HEADERS or not all(map(_HEADER.match, headers)):
        return False
    line_before = lines[position - 1] if position > 0 else ""
    is_dated = any(map(_DATE.search, lines[position : position + 4]))
    if _RULE.fullmatch(line_before):
        return is_dated or any(map(str.isalpha, line_before))  # as in "-----Original Message-----"
    return is_dated and "@" in headers[0]


def _attribution_length(lines: list[str], position: int) -> int:
    """How many lines a heading such as "On 5 May 2026 at 10:02, Ann <ann@example.com> wrote:" takes here, or 0."""
    if not any(pattern.search(lines[position]) for pattern in (_DATE, _ADDRESS, _WROTE)):
        return 0
    for length in (1, 2):
        heading = " ".join(lines[position : position + length]).strip()
        if _MARKED.match(heading) or not heading.endswith((":", "\uff1a")):
            continue
        following = next((line for line in lines[position + length :] if line.strip()), "")
        is_signed = bool(_ADDRESS.search(heading))
        if is_signed and _DATE.search(heading):
            return length
        names_a_message = is_signed or _is_stamped(heading) or _WROTE.search(heading)
        if names_a_message and _MARKED.match(following) and not heading[-2].isdigit():
            return length
    return 0
