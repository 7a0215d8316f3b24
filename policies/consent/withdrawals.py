"""What a customer's message means for a request of theirs that waits for an operator, going by its words alone.

A chat judge reads the message in place of these patterns. They are English, so other messages are left to the operator.
"""

import re
from typing import Literal

from hindgate.core.reviews import Review
from hindgate.core.text.json_records import words
from hindgate.core.text.sentences import plain, sentences, terms
from hindgate.policies.conversation.speech import consent, pattern

Meaning = Literal["withdraws", "doubtful", "harmless"]

_CLAUSE_BREAK = re.compile(r"[,;:.!\u2014]| - | (?:so|and) ")
_FILLER = r"(?:(?:actually|please|just|oh|ok|okay|sorry|no|wait)\ )*"
_TAKES_BACK = pattern(
    rf"""{_FILLER}(?:never\ ?mind(?:\ that)? | forget\ (?:it|that|about\ (?:it|that)) | scratch\ that
      | i(?:'ve|\ have)?\ changed\ my\ mind | i\ take\ (?:it|that)\ back
      | (?:i\ (?:(?:want|would\ like)\ to\ )?)?(?:cancel|withdraw|drop)\ (?:my|the|that|this)\ (?:\w+\ )?request
      | (?:don't|do\ not)\ (?:do\ (?:it|that)|go\ ahead|proceed)
    )(?:\ please)?"""
)
_REFUSES_THE_DEED = pattern(
    rf"""{_FILLER}(?:(?:don't|do\ not)|i\ (?:don't|do\ not|no\ longer)\ (?:want|need)\ (?:the|a|that))
    \ (?P<deed>\w+)(?:\ (?:it|that|this|me|anything))?(?:\ (?:any\ ?more|after\ all))?(?:\ please)?"""
)
_GOES_BACK_ON_IT = pattern(r"\b(?:but|still|instead|if|unless|(?<!n't\ )(?<!not\ )go\ ahead)\b")
_SECOND_THOUGHTS = pattern(
    r"""n't\b | \b(?:no|not|never\w*|stop|wait|hold|keep|leave|instead|mind|mistake|wrong|forget|undo|back)\b
  | \b(?:nicht|não|pas)\b
  | \b(?:cancel|withdr[ae]w|chang|an+ul|storn|retir|zurück|desist|olvid)"""
)
_ASKS_FOR_NEWS = pattern(
    r"""(?!.*\b(?:possible|late|rather|else|other|way)\b)(?:(?:hi|hello|hey|ok|thanks),\ )?
    (?:how\ (?:long|much|soon|is|are)|when|where|who|what(?:'s|\ is|\ are|\ was|\ time|\ happens)
      |any|is|are|has|have|did)\b.*\?"""
)
_COURTESY = pattern(
    rf"""{_FILLER}(?:thanks?(?:\ you)?(?:\ (?:so|very)\ much|\ a\ lot)?|ok(?:ay)?|great|fine|good|got\ it
      |hi|hello|hey|bye|alright|understood|gracias|danke|merci|obrigad[oa]|grazie)(?:\ again)?"""
)


def meaning(message: str, review: Review, same_thread: bool) -> Meaning:
    """On the review's own thread, most messages may be a withdrawal, as "It has turned up" is of a refund."""
    assert review.action
    said = [plain(sentence).strip() for sentence in sentences(message)]
    clauses = [clause.strip() for each in said for clause in _CLAUSE_BREAK.split(each) if clause.strip()]
    deed = terms(words(review.action.call.name))
    # After other messages, "never mind" may be about those.
    names_the_deed = any((found := _REFUSES_THE_DEED.fullmatch(c)) and terms(found["deed"]) & deed for c in clauses)
    takes_back = names_the_deed or (not review.later and any(map(_TAKES_BACK.fullmatch, clauses)))
    if same_thread and takes_back and not _GOES_BACK_ON_IT.search(plain(message)):
        return "withdraws"
    if takes_back or _SECOND_THOUGHTS.search(plain(message)):
        return "doubtful"
    return "harmless" if not same_thread or all(map(_says_nothing_new, said)) else "doubtful"


def _says_nothing_new(sentence: str) -> bool:
    clauses = filter(None, (clause.strip() for clause in _CLAUSE_BREAK.split(sentence)))
    return bool(_ASKS_FOR_NEWS.fullmatch(sentence) or consent(sentence)) or all(map(_COURTESY.fullmatch, clauses))
