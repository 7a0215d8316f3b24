"""The signs in a result that is text."""

import re
from http import HTTPStatus

from hindgate.core.text.sentences import terms
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.signs import FAILURE, Deed, Sign

_LINE_CHARS = 400
_SENTENCE_WORDS = 6
_SOME_OF = re.compile(r"\b(\d{1,9}) (?:of|out of|de|von|sur) (\d{1,9})\b")
_CLAUSE_BREAK = re.compile(r"[.;!,](?:\s|$)|\s[-\u2013\u2014]\s|[()\u3002]|\b(?:but|however|although|pero|aber|mais)\b")
_ERROR_LABEL = re.compile(
    r"""\W*+(?:
        (?:[\w.]*(?:error|exception)|erro|erreur|errore|fehler|fatal|failure|failed)\b
        (?:[ ](?:code[ ])?\w*\d\w*\b|[ ]?(?:[]:.!(-](?!free)|$)|[ ](?:\w+ing[ ].*:|(?:to|while|from|during|al)\b))
      | traceback\b | an[ ](?:\w+[ ])?error[ ](?:has[ ])?occurred
    )""",
    re.VERBOSE,
)
_HTTP_STATUS = re.compile(
    r"\b(?:http(?:/[\d.]+)?|status(?: code)?|response)\W{1,3}([1-5]\d\d)\b|^\W*([1-5]\d\d)\W+(\w.*)"
)
_EXIT_CODE = re.compile(r"\b(?:exit(?:ed)?|return)[ _]?(?:with )?(?:code|status)\W{0,4}[1-9]", re.IGNORECASE)
_NONE_AFFECTED = re.compile(r"\W*(?:(?:update|delete|insert 0) 0$|0 \w+ (?:were )?(?:affected|updated|deleted)\b)")
_ABOUT_A_THING = re.compile(r"\b(?:failed|declined|rejected) (?!(?:to|by|because|with|due|for)\b)(?=\w)")
_PARTICIPLE = re.compile(r"\b\w+ed\b")
_UNKNOWN_OUTCOME = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


def of_http_status(code: int) -> Sign:
    """A 200 shows nothing, since many APIs send their errors under it."""
    if code in _UNKNOWN_OUTCOME:
        return Sign.ERROR | Sign.DOUBT
    if code == HTTPStatus.ACCEPTED:
        return Sign.PENDING
    if code == HTTPStatus.MULTI_STATUS:
        return Sign.DOUBT
    return Sign.ERROR if 400 <= code < 600 else Sign.NONE


def signs(text: str, deed: Deed) -> Sign:
    """The signs in a text's first line and its last, where a program says how it went."""
    found = Sign.ERROR if _EXIT_CODE.search(text) else Sign.NONE
    own_words = text
    for repeated in deed.free_texts:
        own_words = own_words.replace(repeated, "\u2026")
    if words.SUCCESS.search(own_words.lower()) or words.REPORTS_A_CHANGE.search(own_words.lower()):
        text = own_words  # otherwise the match may be chance, as with "Order not found" for the reason "not found"
    lines = [words.ABSENT_ERRORS.sub("", lowered(line)) for line in text.strip().splitlines()]
    if not lines:
        return found
    clauses = [clause for line in dict.fromkeys((lines[0], lines[-1])) for clause in _CLAUSE_BREAK.split(line)]
    label = _label(lines[0])
    if label & Sign.ERROR:  # what follows a label is its reason, so "Error: already refunded" reports no refund
        later = [clause for clause in clauses[1:] if _reports_deed_after_all(clause, deed)]
        reason = of_error(clauses[0] if later else lines[0], deed)
        return found | label & Sign.DOUBT | reason | (Sign.SUCCESS if later else Sign.NONE)
    says_done = any(_reports_deed(clause, deed) for clause in clauses)
    opens_well = bool(_PARTICIPLE.search(clauses[0])) and not _of_clause(clauses[0], deed, says_done=False)
    for clause in clauses:
        found |= _of_clause(clause, deed, says_done or opens_well)
    if found & Sign.REFUSAL and any(_may_tell_of_a_change(part, deed) for c in clauses for part in c.split(": ")):
        found |= Sign.DOUBT  # a wrong "failed" would let the write run again
    if not found and len(lines) == 1 and _is_a_sentence(text) and not _may_report_the_deed(lines[0], deed):
        found |= Sign.PENDING
    return found | label


def _may_tell_of_a_change(clause: str, deed: Deed) -> bool:
    is_negative = words.NEGATION.search(clause) or _of_clause(clause, deed, says_done=False) & (FAILURE | Sign.ASIDE)
    return bool(words.REPORTS_A_CHANGE.search(clause)) and not is_negative


def _is_a_sentence(text: str) -> bool:
    return len(text.split()) >= _SENTENCE_WORDS and text.strip()[0].isupper() and text.rstrip().endswith((".", "!"))


def _may_report_the_deed(sentence: str, deed: Deed) -> bool:
    """Whether a sentence with no sign could be a success. A tool that explains a rule instead has not done its work."""
    tells_of_it = words.REPORTS_A_CHANGE.search(sentence) or deed.is_named_in(sentence)
    return bool(tells_of_it) and not words.SETS_A_CONDITION.search(sentence)


def lowered(line: str) -> str:
    return line[:_LINE_CHARS].lower().replace("\u2019", "'").replace("_", " ").strip()


def of_error(reason: str, deed: Deed) -> Sign:
    """The sign of something that is known to be an error, by its lower-case words."""
    if is_aside(reason, deed):
        says_done = any(_reports_deed(clause, deed) for clause in _CLAUSE_BREAK.split(reason))
        return Sign.ASIDE | Sign.SUCCESS if says_done else Sign.ASIDE
    return Sign.ERROR | Sign.DOUBT if words.DOUBT.search(reason) else Sign.ERROR


def is_aside(text: str, deed: Deed) -> bool:
    """Whether a text is about a message that goes with the deed. For a tool that sends messages, none is."""
    sends_messages = words.MESSAGES.search(deed.name) or {"send", "invit"} & terms(deed.name)
    return bool(words.MESSAGES.search(text)) and not sends_messages and not _denies_deed(text, deed)


def _label(line: str) -> Sign:
    """The sign of an opening such as "ValueError:", "Error 402" or "HTTP 503"."""
    found = Sign.ERROR if _ERROR_LABEL.match(line) else Sign.NONE
    if match := _HTTP_STATUS.search(line):
        code = int(match[1] or match[2])
        phrase = next((status.phrase.lower() for status in HTTPStatus if status == code), "")
        if match[1] or (phrase and match[3].startswith((phrase, "client error", "server error"))):
            found |= of_http_status(code)
    return found


def _deed_participles(clause: str, deed: Deed) -> list[str]:
    """The words that say that the tool's own deed has happened, as "refunded" does for `refund_order`."""
    return [word for word in _PARTICIPLE.findall(clause) if deed.is_named_in(word)]


def _denies_deed(text: str, deed: Deed) -> bool:
    """Whether a text says "was not refunded", "cannot refund" or "refund failed"."""
    negated = re.findall(r"(?:\bnot|n't|\bcannot|\bnothing|\b(?:unable|failed) to) (?:be |been |was |yet )?(\w+)", text)
    failed = re.findall(r"(\w+) (?:has |was )?(?:failed|declined|denied|rejected)\b", text)
    return any(map(deed.is_named_in, [*negated, *failed]))


def _reports_deed(clause: str, deed: Deed) -> bool:
    says_so = words.SUCCESS.search(clause) or _deed_participles(clause, deed)
    is_to_come = re.search(r"\b(?:be|being|only|until|once|if)\b", clause.partition(" will ")[0])
    return bool(says_so) and not (is_to_come or words.NEGATION.search(clause) or _NONE_AFFECTED.match(clause))


def _reports_deed_after_all(clause: str, deed: Deed) -> bool:
    """Whether a clause that follows an error says that the deed itself went through."""
    is_plain = "succe" in clause or bool(_deed_participles(clause, deed))
    return is_plain and _reports_deed(clause, deed) and not words.IN_PART.search(clause)


def _of_clause(clause: str, deed: Deed, says_done: bool) -> Sign:
    """`says_done` is about the whole text. After that, "it cannot be undone" is only a remark."""
    found = Sign.SUCCESS if _reports_deed(clause, deed) else Sign.NONE
    about_a_thing = _ABOUT_A_THING.sub("", clause)
    if (says_done or _PARTICIPLE.search(about_a_thing)) and not words.NEGATION.search(clause):
        clause = about_a_thing  # "Failed payment refunded"
    if says_done:
        clause = clause.partition(" will ")[0]  # "Its requests will be denied"
    if found:
        own_words = _deed_participles(clause, deed)  # "Declined", by `decline_claim`
        clause = " ".join(word for word in clause.split() if word not in own_words)
    is_negated = bool(words.NEGATION.search(clause))
    went_wrong = words.ERROR.search(clause) or words.REFUSAL.search(clause) or _NONE_AFFECTED.match(clause)
    if (went_wrong or (says_done and (is_negated or words.DOUBT.search(clause)))) and is_aside(clause, deed):
        return found | Sign.ASIDE if went_wrong else found
    if words.DOUBT.search(clause) or any(int(some) < int(every) for some, every in _SOME_OF.findall(clause)):
        found |= Sign.DOUBT
    if went_wrong or (is_negated and _denies_deed(clause, deed)):
        found |= Sign.REFUSAL
    if words.AWAITS_SOMEONE.search(clause) and not _is_asked_for(words.AWAITS_SOMEONE, clause, deed):
        found |= Sign.PENDING
    if found & Sign.SUCCESS and re.search(r"\balready\b", clause):
        found |= Sign.DOUBT
    if says_done or found & FAILURE:
        return found
    if words.UNDER_WAY.search(clause) and not _is_asked_for(words.UNDER_WAY, clause, deed):
        found |= Sign.PENDING
    if is_negated or words.DEAD_END.search(clause) or words.IN_PART.search(clause):
        found |= Sign.PENDING  # it reads as not done, but too vaguely to let the call be made again
    return found


def _is_asked_for(state: re.Pattern[str], clause: str, deed: Deed) -> bool:
    """Whether the call was meant to leave things so, as `put_on_hold` and `status="pending"` are."""
    return all(deed.is_named_in(match[0]) or match[0] in deed.states for match in state.finditer(clause))
