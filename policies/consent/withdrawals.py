"""Whether a customer's message takes back a request that waits for an operator, by its words alone.

A chat judge reads the message in place of these patterns. They are English, so a message in
another language is left to the operator.
"""

import re
from typing import Literal

from hindgate.core.reviews import Review
from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.sentences import plain, sentences, terms
from hindgate.policies.conversation.speech import compile_pattern, consent

Meaning = Literal["withdraws", "doubtful", "harmless"]

_CLAUSE_BREAK = re.compile(r"[,;:.!\u2014]| - | (?:so|and) ")
_FILLER = r"(?:(?:actually|please|just|oh|ok|okay|sorry|no|wait)\ )*"
# "Never mind", "Please cancel my refund request"
_TAKES_BACK = compile_pattern(
    rf"""{_FILLER}(?:never\ ?mind(?:\ that)? | forget\ (?:it|that|about\ (?:it|that)) | scratch\ that
      | i(?:'ve|\ have)?\ changed\ my\ mind | i\ take\ (?:it|that)\ back
      | (?:i\ (?:(?:want|would\ like)\ to\ )?)?(?:cancel|withdraw|drop)\ (?:my|the|that|this)\ (?:\w+\ )?request
      | (?:don't|do\ not)\ (?:do\ (?:it|that)|go\ ahead|proceed)
    )(?:\ please)?"""
)
# "Don't refund it", "I no longer want the refund"
_REFUSES_THE_DEED = compile_pattern(
    rf"""{_FILLER}(?:(?:don't|do\ not)|i\ (?:don't|do\ not|no\ longer)\ (?:want|need)\ (?:the|a|that))
    \ (?P<deed>\w+)(?:\ (?:it|that|this|me|anything))?(?:\ (?:any\ ?more|after\ all))?(?:\ please)?"""
)
# What qualifies a withdrawal, as in "Never mind, but still send it"
_GOES_BACK_ON_IT = compile_pattern(r"\b(?:but|still|instead|if|unless|(?<!n't\ )(?<!not\ )go\ ahead)\b")
# Any word that may be part of a change of mind
_SECOND_THOUGHTS = compile_pattern(
    r"""n't\b | \b(?:no|not|never\w*|stop|wait|hold|keep|leave|instead|mind|mistake|wrong|forget|undo|back)\b
  | \b(?:nicht|não|pas)\b
  | \b(?:cancel|withdr[ae]w|chang|an+ul|storn|retir|zurück|desist|olvid)"""
)
# "How long will it take?", "Any news?", but not "Is it too late to stop it?"
_ASKS_FOR_NEWS = compile_pattern(
    r"""(?!.*\b(?:possible|late|rather|else|other|way)\b)(?:(?:hi|hello|hey|ok|thanks),\ )?
    (?:how\ (?:long|much|soon|is|are)|when|where|who|what(?:'s|\ is|\ are|\ was|\ time|\ happens)
      |any|is|are|has|have|did)\b.*\?"""
)
# "Thanks a lot", "Ok"
_COURTESY = compile_pattern(
    rf"""{_FILLER}(?:thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ a\ lot)?|ok(?:ay)?|great|fine|good|got\ it
      |hi|hello|hey|bye|alright|understood|gracias|danke|merci|obrigad[oa]|grazie)(?:\ again)?"""
)


def meaning(message: str, review: Review, same_thread: bool) -> Meaning:
    """Return whether a message `withdraws` a review's action, is `doubtful`, or is `harmless`.

    Only a message on the review's own thread can withdraw it. There any other news is doubtful, as
    "It has turned up" is while a refund waits. On another thread, only a word of second thoughts
    is.
    """
    assert review.action
    plain_sentences = [plain(sentence).strip() for sentence in sentences(message)]
    clauses = [clause for sentence in plain_sentences for clause in _clauses(sentence)]
    tool_terms = terms(name_as_words(review.action.call.name))
    takes_back = any(_refuses_tool(clause, tool_terms) for clause in clauses)
    if not takes_back and not review.later:  # after other messages, "never mind" may be about those
        takes_back = any(map(_TAKES_BACK.fullmatch, clauses))

    if same_thread and takes_back and not _GOES_BACK_ON_IT.search(plain(message)):
        return "withdraws"
    if takes_back or _SECOND_THOUGHTS.search(plain(message)):
        return "doubtful"
    if same_thread and not all(map(_says_nothing_new, plain_sentences)):
        return "doubtful"
    return "harmless"


def _clauses(sentence: str) -> list[str]:
    """Split a sentence at punctuation, "so" and "and", and leave out the empty pieces."""
    return [clause.strip() for clause in _CLAUSE_BREAK.split(sentence) if clause.strip()]


def _refuses_tool(clause: str, tool_terms: frozenset[str]) -> bool:
    """Return whether a clause says no to a word of the tool's name: "don't refund it"."""
    match = _REFUSES_THE_DEED.fullmatch(clause)
    return bool(match and terms(match["deed"]) & tool_terms)


def _says_nothing_new(sentence: str) -> bool:
    """Return whether a sentence only asks for news, says a plain yes, or is a courtesy."""
    if _ASKS_FOR_NEWS.fullmatch(sentence) or consent(sentence):
        return True
    return all(map(_COURTESY.fullmatch, _clauses(sentence)))
