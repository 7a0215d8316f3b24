"""Finds the signs of success or failure in a tool's result that is text."""

import re
from http import HTTPStatus

from hindgate.core.text.sentences import terms
from hindgate.policies.results import vocabulary as words
from hindgate.policies.results.signs import FAILURE, Deed, Sign

_LINE_CHARS = 400
_SENTENCE_WORDS = 6
_SOME_OF = re.compile(r"\b(\d{1,9}) (?:of|out of|de|von|sur) (\d{1,9})\b")  # 2 of 3
_CLAUSE_BREAK = re.compile(r"[.;!,](?:\s|$)|\s[-\u2013\u2014]\s|[()\u3002]|\b(?:but|however|although|pero|aber|mais)\b")
# "valueerror:", "error 402", "failed to", "error executing tool:", "traceback"
_ERROR_LABEL = re.compile(
    r"""\W*+(?:
        (?:[\w.]*(?:error|exception)|erro|erreur|errore|fehler|fatal|failure|failed)\b
        (?:[ ](?:code[ ])?\w*\d\w*\b|[ ]?(?:[]:.!(-](?!free)|$)|[ ](?:\w+ing[ ].*:|(?:to|while|from|during|al)\b))
      | traceback\b | an[ ](?:\w+[ ])?error[ ](?:has[ ])?occurred
    )""",
    re.VERBOSE,
)
_HTTP_STATUS = re.compile(
    r"\b(?:http(?:/[\d.]+)?|status(?: code)?|response)\W{1,3}(?P<labelled>[1-5]\d\d)\b"  # http 503
    r"|^\W*(?P<leading>[1-5]\d\d)\W+(?P<phrase>\w.*)"  # 404 not found
)
# "Exited with code 1"
_EXIT_CODE = re.compile(r"\b(?:exit(?:ed)?|return)[ _]?(?:with )?(?:code|status)\W{0,4}[1-9]", re.IGNORECASE)
# "update 0", "0 rows affected"
_NONE_AFFECTED = re.compile(r"\W*(?:(?:update|delete|insert 0) 0$|0 \w+ (?:were )?(?:affected|updated|deleted)\b)")
# The "failed" of "failed payment", but not of "failed to pay"
_FAILED_AS_ADJECTIVE = re.compile(r"\b(?:failed|declined|rejected) (?!(?:to|by|because|with|due|for)\b)(?=\w)")
_NEGATED_WORD = re.compile(r"(?:\bnot|n't|\bcannot|\bnothing|\b(?:unable|failed) to) (?:be |been |was |yet )?(\w+)")
_FAILED_WORD = re.compile(r"(\w+) (?:has |was )?(?:failed|declined|denied|rejected)\b")
_NOT_YET = re.compile(r"\b(?:be|being|only|until|once|if)\b")
_PARTICIPLE = re.compile(r"\b\w+ed\b")
_UNKNOWN_OUTCOME = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
_HTTP_ERRORS = range(400, 600)


def signs(text: str, deed: Deed) -> Sign:
    """Return the signs of success or failure in a tool's result that is text.

    Apart from an exit code, only the first and last lines are read: a program says there how it
    went.
    """
    result = Sign.ERROR if _EXIT_CODE.search(text) else Sign.NONE
    text = _without_echoed_arguments(text, deed)
    lines = [words.ABSENT_ERRORS.sub("", normalize(line)) for line in text.strip().splitlines()]
    if not lines:
        return result
    first_and_last = dict.fromkeys((lines[0], lines[-1]))
    clauses = [clause for line in first_and_last for clause in _CLAUSE_BREAK.split(line)]
    label = _label_signs(lines[0])
    if label & Sign.ERROR:
        return result | (label & Sign.DOUBT) | _signs_after_error_label(lines[0], clauses, deed)

    result |= _signs_of_clauses(clauses, deed)
    is_unmarked_sentence = not result and len(lines) == 1 and _is_a_sentence(text)
    if is_unmarked_sentence and not _may_report_the_deed(lines[0], deed):
        result |= Sign.PENDING
    return result | label


def http_status_signs(code: int) -> Sign:
    """Return the signs of an HTTP status. A 200 has none, since many APIs send errors under it."""
    if code in _UNKNOWN_OUTCOME:
        return Sign.ERROR | Sign.DOUBT
    if code == HTTPStatus.ACCEPTED:
        return Sign.PENDING
    if code == HTTPStatus.MULTI_STATUS:
        return Sign.DOUBT
    return Sign.ERROR if code in _HTTP_ERRORS else Sign.NONE


def error_signs(reason: str, deed: Deed) -> Sign:
    """Return the signs of a lower-case text that is known to be an error message.

    It is an `ASIDE` if only a message such as the receipt failed, with `SUCCESS` if it says that
    the deed was done. Otherwise it is an `ERROR`, with `DOUBT` for a timeout or the like.
    """
    if _is_aside(reason, deed):
        if any(_reports_deed(clause, deed) for clause in _CLAUSE_BREAK.split(reason)):
            return Sign.ASIDE | Sign.SUCCESS
        return Sign.ASIDE
    if words.DOUBT.search(reason):
        return Sign.ERROR | Sign.DOUBT
    return Sign.ERROR


def normalize(line: str) -> str:
    """Return the start of a line in lower case, with straight apostrophes and spaces for "_"."""
    return line[:_LINE_CHARS].lower().replace("\u2019", "'").replace("_", " ").strip()


def _without_echoed_arguments(text: str, deed: Deed) -> str:
    """Return a result with an ellipsis for each free-text argument that it repeats.

    The result is left as it is unless the rest tells of a success or a change. The match may
    otherwise be chance, as with "Order not found" for the reason "not found".
    """
    own_words = text
    for argument in deed.free_texts:
        own_words = own_words.replace(argument, "\u2026")
    lower_case = own_words.lower()
    if words.SUCCESS.search(lower_case) or words.REPORTS_A_CHANGE.search(lower_case):
        return own_words
    return text


def _label_signs(line: str) -> Sign:
    """Return the signs of failure in a lower-case line's label, as "valueerror:" or "http 503"."""
    result = Sign.ERROR if _ERROR_LABEL.match(line) else Sign.NONE
    match = _HTTP_STATUS.search(line)
    if not match:
        return result
    if match["labelled"]:
        return result | http_status_signs(int(match["labelled"]))
    # A leading number is a status only before a status's words, as in "404 not found".
    code = int(match["leading"])
    phrase = next((status.phrase.lower() for status in HTTPStatus if status == code), "")
    if phrase and match["phrase"].startswith((phrase, "client error", "server error")):
        result |= http_status_signs(code)
    return result


def _signs_after_error_label(first_line: str, clauses: list[str], deed: Deed) -> Sign:
    """Return the signs of a result that opens with a label such as "Error:".

    What follows the label is its reason, so "Error: already refunded" reports no refund. Only a
    later clause can add `SUCCESS`, by saying that the deed went through.
    """
    if any(_reports_deed_after_all(clause, deed) for clause in clauses[1:]):
        return error_signs(clauses[0], deed) | Sign.SUCCESS
    return error_signs(first_line, deed)


def _signs_of_clauses(clauses: list[str], deed: Deed) -> Sign:
    """Return the signs of all the clauses of a result that has no error label."""
    reports_deed = any(_reports_deed(clause, deed) for clause in clauses)
    opening = clauses[0]
    opens_well = bool(_PARTICIPLE.search(opening)) and not _clause_signs(opening, deed, says_done=False)
    result = Sign.NONE
    for clause in clauses:
        result |= _clause_signs(clause, deed, says_done=reports_deed or opens_well)
    if result & Sign.REFUSAL:
        parts = (part for clause in clauses for part in clause.split(": "))
        if any(_may_tell_of_a_change(part, deed) for part in parts):
            result |= Sign.DOUBT  # a wrong "failed" would let the write run again
    return result


def _clause_signs(clause: str, deed: Deed, says_done: bool) -> Sign:
    """Return the signs of success or failure in one lower-case clause of a result.

    Args:
        says_done: Whether the result as a whole says that the deed is done. After that, a vague
            clause such as "it cannot be undone" is only a remark.
    """
    reports_deed = _reports_deed(clause, deed)
    result = Sign.SUCCESS if reports_deed else Sign.NONE
    clause = _without_false_alarms(clause, deed, says_done, reports_deed)
    is_negated = bool(words.NEGATION.search(clause))
    is_doubtful = bool(words.DOUBT.search(clause))
    went_wrong = words.ERROR.search(clause) or words.REFUSAL.search(clause) or _NONE_AFFECTED.match(clause)
    if went_wrong and _is_aside(clause, deed):
        return result | Sign.ASIDE
    is_unsure = is_negated or is_doubtful
    if says_done and is_unsure and _is_aside(clause, deed):
        return result  # "No receipt was sent"

    is_partial = any(int(count) < int(total) for count, total in _SOME_OF.findall(clause))
    if is_doubtful or is_partial:
        result |= Sign.DOUBT
    if went_wrong or (is_negated and _denies_deed(clause, deed)):
        result |= Sign.REFUSAL
    if _names_unrequested_state(words.AWAITS_SOMEONE, clause, deed):
        result |= Sign.PENDING
    if reports_deed and re.search(r"\balready\b", clause):
        result |= Sign.DOUBT
    if says_done or result & FAILURE:
        return result
    if _names_unrequested_state(words.UNDER_WAY, clause, deed):
        result |= Sign.PENDING
    if is_negated or words.DEAD_END.search(clause) or words.IN_PART.search(clause):
        result |= Sign.PENDING  # it reads as not done, but too vaguely to let the call be made again
    return result


def _without_false_alarms(clause: str, deed: Deed, says_done: bool, reports_deed: bool) -> str:
    """Return a clause without the words that sound like a failure of the call, but are none.

    Args:
        says_done: Whether the result as a whole says that the deed is done.
        reports_deed: Whether this clause says so.
    """
    without_adjective = _FAILED_AS_ADJECTIVE.sub("", clause)
    tells_of_a_deed = says_done or _PARTICIPLE.search(without_adjective)
    if tells_of_a_deed and not words.NEGATION.search(clause):
        clause = without_adjective  # "Failed payment refunded"
    if says_done:
        clause = clause.partition(" will ")[0]  # "Its requests will be denied"
    if reports_deed:
        deed_words = _deed_participles(clause, deed)  # "Declined", by `decline_claim`
        clause = " ".join(word for word in clause.split() if word not in deed_words)
    return clause


def _may_tell_of_a_change(clause: str, deed: Deed) -> bool:
    """Return whether a clause may say that something changed, with no negation or failure.

    Beside a refusal, such a clause leaves the call in doubt.
    """
    if not words.REPORTS_A_CHANGE.search(clause) or words.NEGATION.search(clause):
        return False
    return not _clause_signs(clause, deed, says_done=False) & (FAILURE | Sign.ASIDE)


def _is_a_sentence(text: str) -> bool:
    """Return whether a text has six words or more, a capital first, and a final "." or "!"."""
    if len(text.split()) < _SENTENCE_WORDS:
        return False
    return text.strip()[0].isupper() and text.rstrip().endswith((".", "!"))


def _may_report_the_deed(sentence: str, deed: Deed) -> bool:
    """Return whether a sentence with no sign of success or failure could be a success.

    It must tell of a change or name the deed, and set no condition: a tool that explains a rule has
    not done its work.
    """
    tells_of_it = words.REPORTS_A_CHANGE.search(sentence) or deed.is_named_in(sentence)
    return bool(tells_of_it) and not words.SETS_A_CONDITION.search(sentence)


def _is_aside(text: str, deed: Deed) -> bool:
    """Return whether a text is about a message that goes with the deed, such as a receipt.

    It is not if it says that the deed failed, or if sending messages is the tool's own work.
    """
    sends_messages = words.MESSAGES.search(deed.name) or {"send", "invit"} & terms(deed.name)
    return bool(words.MESSAGES.search(text)) and not sends_messages and not _denies_deed(text, deed)


def _deed_participles(clause: str, deed: Deed) -> list[str]:
    """Return the clause's past participles of the tool's name, as "refunded" for `refund_order`."""
    return [word for word in _PARTICIPLE.findall(clause) if deed.is_named_in(word)]


def _denies_deed(text: str, deed: Deed) -> bool:
    """Return whether a text says that the deed was not done: "not refunded", "refund failed"."""
    denied_words = [*_NEGATED_WORD.findall(text), *_FAILED_WORD.findall(text)]
    return any(map(deed.is_named_in, denied_words))


def _reports_deed(clause: str, deed: Deed) -> bool:
    """Return whether a clause says that the deed is done, and not that it may be, or was not."""
    if not (words.SUCCESS.search(clause) or _deed_participles(clause, deed)):
        return False
    is_to_come = _NOT_YET.search(clause.partition(" will ")[0])
    return not (is_to_come or words.NEGATION.search(clause) or _NONE_AFFECTED.match(clause))


def _reports_deed_after_all(clause: str, deed: Deed) -> bool:
    """Return whether a clause after an error says plainly that the whole deed went through."""
    is_plain = "succe" in clause or bool(_deed_participles(clause, deed))
    return is_plain and _reports_deed(clause, deed) and not words.IN_PART.search(clause)


def _names_unrequested_state(states: re.Pattern[str], clause: str, deed: Deed) -> bool:
    """Return whether a result's clause has one of the `states`, and the call did not ask for it.

    The tool `put_on_hold` asks for "on hold", and the argument `status="pending"` for "pending".
    """
    named_states = (match[0] for match in states.finditer(clause))
    return any(not deed.is_named_in(state) and state not in deed.requested_states for state in named_states)
