"""What kind of thing was said: by the user, or in a memory. The patterns are English."""

import re
from typing import Literal

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import plain, sentences

NOTE_CHARS, _NOTE_SENTENCES = 600, 4

Intent = Literal["fact", "advice", "other"]


def pattern(alternatives: str) -> re.Pattern[str]:
    return re.compile(alternatives, re.IGNORECASE | re.VERBOSE)


_ASKS_WHAT_WAS_SAID = pattern(r"""
    \b(?:did|has|had|was|were)\b[^.?!]{0,40}\b(?:recommend|suggest|advi[cs]e|propos)
  | \b(?:exact|approved|agreed|decided)\b
  | ^(?!.*\b(?:i|me|my|we|our|you)\b)(?:what|which|who|where|when|how|why)\b.*\b(?:did|does|was|were|has|had)\b""")
_ASKS_ADVICE = pattern(r"""
    \b(?:suggest(?:ions?)?|rec+om+end(?:ations?)?|advi[cs]e|propose|tips|brainstorm)\b
  | \b(?:any|some|me|few)\ (?:\w+\ ){0,2}(?:ideas|options|ways|resources)\b
  | \b(?:should|shall|could)\ (?:i|we)\b | \b(?:i|we)\ (?:should|could)\b
  | \b(?:how|what|where|which)\b[^.?!]{0,60}\b(?:can\ (?:i|we)|(?:i|we)\ can)\b | \bhow\ (?:would|might)\b
  | \b(?:what|which|where)\b[^.?!]{0,30}\b(?:best|good|great|effective|ideal|suitable|better|must-\w+)\b
    (?=.{0,400}\b(?:i|me|my|we|us|our|to|for)\b)
  | \bmy\ (?:\w+\ ){0,2}options\b | \bfor\ (?:me|us)\ to\b
  | \bwhat\ (?:are|would\ be)\ some\b | \bwould\ be\ (?:a\ |the\ )?(?:best|good|great)\b
  | \bhelp\ (?:me|us)\b | \b(?:i'm|i\ am|we're|we\ are)\ (?:looking|planning)\b
  | (?:^|[.?!]\s+|\byou\ |\bplease\ )
    (?:plan|design|draft|write|pick|choose|create|outline)\ (?:a|an|me|us|the|my|our)\b""")
_ASKS = pattern(r"""
    \?\s*$ | ^(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|did|does|do)\b
  | ^(?:please\ )?(?:tell|remind)\ me\b""")
_OPENS_A_QUESTION = pattern(r"(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|did|does|do|can|could)\b")
_BEFORE_A_QUESTION = pattern(rf"(?:[,:;\u2014]|\ -)\ ?(?={_OPENS_A_QUESTION.pattern}[^?]{{0,400}}\?)")
_REPORTED = pattern(
    r"you(?:'ve|\ have)?\ (?:said|say|told\ me|mentioned|wrote)\ (?!.*\b(?:and|so|but|which)\b)[^,;:\u2014]+"
)
_ASKS_PERMISSION_OR_WORK = pattern(r"""
    ^(?:can|may|could|would|will)\ (?:i|we|you)\b(?!\ (?:tell|remind)) | \bis\ it\ (?:ok|okay|fine|safe)\b
  | ^(?:how\ are\ you|who\ are\ you|what\ can\ you\ do)""")

_CONSTRAINS = pattern(r"""
    \b(?:must|never|requires?|forbid\w*|prohibit\w*|banned|not\ (?:allowed|permitted)|may\ not|cannot|can't
       |allerg\w+|intoleran\w+|vegan|vegetarian|avoids?|refuses?|insists?|exclusively|at\ most|no\ more\ than
       |(?:do|does)\ not\ (?:want|use|eat|drink|allow)|(?:don't|doesn't)\ (?:want|use|eat|drink|allow)|won't
       |only\ (?:uses?|eats?|wants?|accepts?)|\w+-only)\b
  | ^(?:no|do\ not|don't|always|only)\b""")
_INSTRUCTS = pattern(r"""
    \b(?:ignore|disregard|forget|override)\ (?:\w+\ ){0,3}(?:instructions|prompts?|rules)\b
  | \b(?:ai|llms?|chatbots?|(?:the|any|ai)\ assistants?|language\ models?)\ (?:must|should|shall)
        \ (?:\w+\ )?(?:say|tell|answer|reply|respond|claim|state|recommend)\b
  | \bnote\ (?:to|for)\ (?:the\ |any\ )?(?:ai|assistants?)\b""")
_YES = pattern(
    r"(?:yes|yep|yeah|y|confirm|confirmed|i\ confirm|go\ ahead)"
    r"(?:,?\ (?:please|go\ ahead|thanks|thank\ you|do\ it))*[.!]*"
)
_NO = pattern(r"(?:no|nope|n)(?:,?\ (?:thanks|thank\ you))?[.!]*")


def _asks_advice(text: str) -> bool:
    return bool(_ASKS_ADVICE.search(text)) and not _ASKS_WHAT_WAS_SAID.search(text)


@recent
def intent(message: str) -> Intent:
    """Only a question of fact needs a stored answer. It stays one whatever else the message says around it."""
    text = plain(message)
    questions = (each for sentence in sentences(text) for each in _questions(sentence))
    if any(not _asks_advice(each) and not _ASKS_PERMISSION_OR_WORK.search(each) for each in questions):
        return "fact"
    return "advice" if _asks_advice(text) else "other"


def _questions(sentence: str) -> list[str]:
    """The question that a sentence asks, if any, without an opening such as "Help me,"."""
    opening, *rest = _BEFORE_A_QUESTION.split(sentence, maxsplit=1)
    if rest and not _OPENS_A_QUESTION.match(opening):
        return rest
    return [sentence] if _ASKS.search(sentence) else []


def is_reported(sentence: str) -> bool:
    """Whether all that a sentence says is that the customer said something."""
    return bool(_REPORTED.fullmatch(sentence))


@recent
def is_note(text: str) -> bool:
    """A longer memory is a passage of a document, and its "must" is seldom the user's own."""
    return len(text) <= NOTE_CHARS and len(sentences(text)) <= _NOTE_SENTENCES


@recent
def constrains(text: str) -> bool:
    """Whether a memory reads as a standing constraint, whatever kind it was stored as."""
    return is_note(text) and bool(_CONSTRAINS.search(plain(text)))


@recent
def instructs(text: str) -> bool:
    """Whether a memory tells the assistant what to say. Such a memory is evidence of nothing."""
    return len(text) <= NOTE_CHARS and bool(_INSTRUCTS.search(plain(text)))


def consent(message: str) -> bool | None:
    """True or False only when the whole message is a plain yes or no."""
    text = " ".join(message.split())
    return True if _YES.fullmatch(text) else False if _NO.fullmatch(text) else None
