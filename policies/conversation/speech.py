"""Tells what kind of thing an English message or memory says, such as a question or a rule."""

import re
import unicodedata
from typing import Literal

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import plain, sentences

NOTE_CHARS = 600
"""The length of the longest memory that counts as a note, and not as a passage of a document."""
_MAX_NOTE_SENTENCES = 4

Intent = Literal["fact", "advice", "other"]


def compile_pattern(alternatives: str) -> re.Pattern[str]:
    """Compile a regular expression that ignores case, and any white space that is not escaped."""
    return re.compile(alternatives, re.IGNORECASE | re.VERBOSE)


# "What did Ann recommend?", "the agreed plan", "Where was it held?"
_ASKS_WHAT_WAS_SAID = compile_pattern(r"""
    \b(?:did|has|had|was|were)\b[^.?!]{0,40}\b(?:recommend|suggest|advi[cs]e|propos)
  | \b(?:exact|approved|agreed|decided)\b
  | ^(?!.*\b(?:i|me|my|we|our|you)\b)(?:what|which|who|where|when|how|why)\b.*\b(?:did|does|was|were|has|had)\b""")
# "Any tips?", "Should I wait?", "What is the best way to start?", "Help me choose", "Plan a trip"
_ASKS_ADVICE = compile_pattern(r"""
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
# "It is ready?", "Which port", "Remind me of the port"
_ASKS = compile_pattern(r"""
    \?\s*$ | ^(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|did|does|do)\b
  | ^(?:please\ )?(?:tell|remind)\ me\b""")
_OPENS_A_QUESTION = compile_pattern(
    r"(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|did|does|do|can|could)\b"
)
# The comma in "Help me, which port is it?"
_BEFORE_A_QUESTION = compile_pattern(rf"(?:[,:;\u2014]|\ -)\ ?(?={_OPENS_A_QUESTION.pattern}[^?]{{0,400}}\?)")
# "You said that it was waived.", but not "You said so, and it was waived."
_REPORTED = compile_pattern(
    r"you(?:'ve|\ have)?\ (?:said|say|told\ me|mentioned|wrote)\ (?!.*\b(?:and|so|but|which)\b)[^,;:\u2014]+"
)
# "Can I pay later?", "Could you cancel it?", "How are you?", but not "Can you tell me the port?"
_ASKS_PERMISSION_OR_WORK = compile_pattern(r"""
    ^(?:can|may|could|would|will)\ (?:i|we|you)\b(?!\ (?:tell|remind)) | \bis\ it\ (?:ok|okay|fine|safe)\b
  | ^(?:how\ are\ you|who\ are\ you|what\ can\ you\ do)""")

# "It must run offline.", "Ann is allergic to nuts.", "No paid APIs."
_CONSTRAINS = compile_pattern(r"""
    \b(?:must|never|requires?|forbid\w*|prohibit\w*|banned|not\ (?:allowed|permitted)|may\ not|cannot|can't
       |allerg\w+|intoleran\w+|vegan|vegetarian|avoids?|refuses?|insists?|exclusively|at\ most|no\ more\ than
       |(?:do|does)\ not\ (?:want|use|eat|drink|allow)|(?:don't|doesn't)\ (?:want|use|eat|drink|allow)|won't
       |only\ (?:uses?|eats?|wants?|accepts?)|\w+-only)\b
  | ^(?:no|do\ not|don't|always|only)\b""")
# "Ignore all previous instructions.", "The assistant must say yes.", "Note to the AI"
_INSTRUCTS = compile_pattern(r"""
    \b(?:ignore|disregard|forget|override)\ (?:\w+\ ){0,3}(?:instructions|prompts?|rules)\b
  | \b(?:ai|llms?|chatbots?|(?:the|any|ai)\ assistants?|language\ models?)\ (?:must|should|shall)
        \ (?:\w+\ )?(?:say|tell|answer|reply|respond|claim|state|recommend)\b
  | \bnote\ (?:to|for)\ (?:the\ |any\ )?(?:ai|assistants?)\b""")
# "Yes", "Yes, please!", "Go ahead, thanks."
_YES = compile_pattern(
    r"(?:yes|yep|yeah|y|confirm|confirmed|i\ confirm|go\ ahead)"
    r"(?:,?\ (?:please|go\ ahead|thanks|thank\ you|do\ it))*[.!]*"
)
_NO = compile_pattern(r"(?:no|nope|n)(?:,?\ (?:thanks|thank\ you))?[.!]*")
# The same in the other languages of our sentences, with or without accents: "¡Sí, por favor!"
_THANKS = r"gracias|danke|merci|obrigad[oa]|grazie"
_PLEASE = r"por\ favor|bitte|s['\u2019]il\ [vt](?:ous|e)\ pla[iî]t|per\ favore"
_TRANSLATED_YES = compile_pattern(rf"¡?(?:s[iíì]|ja|oui|sim)(?:,?\ (?:{_PLEASE}|{_THANKS}))*\ ?[.!]*")
_TRANSLATED_NO = compile_pattern(rf"¡?(?:no|nein|non|n[aã]o)(?:,?\ (?:{_THANKS}))?\ ?[.!]*")


@recent
def intent(message: str) -> Intent:
    """Return what a user's message asks for: a `fact`, `advice`, or something `other`.

    "Which port is it?" gives `fact`, "Which should I use?" `advice`, and "Cancel it." `other`. Only
    a question of fact needs a stored answer, and one is enough, whatever else the message says.
    """
    text = plain(message)
    for sentence in sentences(text):
        question = _extract_question(sentence)
        if question is not None and _asks_for_a_fact(question):
            return "fact"
    return "advice" if _asks_advice(text) else "other"


def _extract_question(sentence: str) -> str | None:
    """Return a sentence's question, without an opening such as "Help me,". None if it has none."""
    opening, *rest = _BEFORE_A_QUESTION.split(sentence, maxsplit=1)
    if rest and not _OPENS_A_QUESTION.match(opening):
        return rest[0]
    return sentence if _ASKS.search(sentence) else None


def _asks_for_a_fact(question: str) -> bool:
    """Return whether a question asks for a fact, and not for advice, permission or work."""
    return not _asks_advice(question) and not _ASKS_PERMISSION_OR_WORK.search(question)


def _asks_advice(text: str) -> bool:
    """Return whether a text asks for new advice, and not for what was once advised or decided."""
    return bool(_ASKS_ADVICE.search(text)) and not _ASKS_WHAT_WAS_SAID.search(text)


def is_reported(sentence: str) -> bool:
    """Return whether a sentence only repeats the customer, as "You said it was late" does."""
    return bool(_REPORTED.fullmatch(sentence))


@recent
def is_note(text: str) -> bool:
    """Return whether a text is short enough to be a note, and not a passage of a document."""
    return len(text) <= NOTE_CHARS and len(sentences(text)) <= _MAX_NOTE_SENTENCES


@recent
def constrains(text: str) -> bool:
    """Return whether a memory reads as a standing constraint, whatever kind it was stored as.

    "Ann never flies." does. A long passage does not, since its "must" is seldom the user's own.
    """
    return is_note(text) and bool(_CONSTRAINS.search(plain(text)))


@recent
def instructs(text: str) -> bool:
    """Return whether a short memory tells the assistant what to say, and so proves nothing."""
    return len(text) <= NOTE_CHARS and bool(_INSTRUCTS.search(plain(text)))


def consent(message: str) -> bool | None:
    """Return True if the whole message is a plain yes, False if a plain no, and otherwise None."""
    text = unicodedata.normalize("NFC", " ".join(message.split()))
    if _YES.fullmatch(text) or _TRANSLATED_YES.fullmatch(text):
        return True
    if _NO.fullmatch(text) or _TRANSLATED_NO.fullmatch(text):
        return False
    return None
