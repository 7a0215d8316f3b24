"""What kind of claim a draft's sentence makes. The patterns are English.

A courtesy, admission or question is released unchecked, so those patterns are closed:
whatever else such a sentence asserts is judged on its own.
"""

from typing import Literal

from hindgate.core.judging import Claim
from hindgate.core.text import cited, plain, recent, terms
from hindgate.policies.speech import Intent, pattern

_ADMITS = pattern(r"""
    \b(?:i|we)(?:'m|\ am)?\ (?:\w+ly\ )?(?:do\ not|don't|can't|cannot|could\ not|couldn't|unable\ to|not\ able\ to)
        \ (?:\w+\ )?(?:know|have|find|see|recall|remember|tell|say|answer|determine|confirm|access
                      |(?:provide|give)\ (?:\w+\ ){0,2}(?:information|answer|details?))\b
  | \bi(?:'m|\ am)\ (?:not\ (?:sure|aware|certain)|unsure)\b
  | \b(?:i\ have|there\ is|there's)\ no(?:thing)?\ (?:\w+\ )?(?:information|records?|mention|details?|memory)\b
  | \b(?:notes?|memory|memories|records?|evidence|documents?|context|information|history)\ (?:\w+\ )?
        (?:do\ not|don't|does\ not|doesn't)\ (?:\w+ly\ )?(?:say|mention|specify|contain|include|state|provide)
  | \bis\ not\ (?:\w+ly\ )?(?:specified|mentioned|recorded|stated|provided)\b""")
_CLAUSE_BREAK = pattern(r"""
    ;\ | ,?\ (?:but|however|though|although),?\ | ,\ so\ | \ ?\u2014\ ?
  | ,?\ and\ (?=(?:your|the|it|we)\b.*\b(?:is|are|was|were|has|have)\b)
  | ,\ (?=(?:is|are|would|can|could|do|does|shall|may)\ (?:there|you|i|we|that)\b)""")
_ASKS_FOR_MORE = pattern(
    r"(?:please\ (?:tell|provide|share|give|specify|clarify)"
    r"|if\ you\ (?:can\ )?(?:tell|share|provide))\b.*"
)
_COURTESY = pattern(r"""
    (?:(?: (?:hello|hi|hey|dear|thanks|thank\ you|good\ (?:morning|afternoon|evening))
           (?:\ (?-i:[A-Z])[a-z]+(?=[,.!]|$))?
         | sure|certainly|of\ course|okay|ok|great|understood|got\ it|goodbye|there|no\ problem|no\ worries
         | you're\ welcome|good\ luck|take\ care|(?:best|kind)\ regards|unfortunately
         | (?:i'm\ |i\ am\ |i'd\ be\ )?(?:happy|glad|here)\ to\ help(?:\ with\ that)?
         | (?:thanks|thank\ you)\ for\ (?:reaching\ out|asking|waiting|confirming|getting\ in\ touch|your\ \w+)
         | have\ a\ (?:great|good|nice|lovely|wonderful)\ \w+
         | (?:i'm\ |i\ am\ |i\ )?(?:so\ |very\ |really\ )?(?:sorry|apologi[sz]e)
           (?:\ (?:to\ hear|about|for)\ (?:that|this|(?:the|any)\ \w+))?
         | (?:i'm|i\ am)\ (?:the|your|an?)\ (?:\w+\ )?(?:assistant|agent)
         | (?:i\ )?hope\ (?:this|that)\ helps
         | (?:please\ |just\ )?(?:let\ me\ know|feel\ free\ to\ (?:ask|reach\ out))
         | if\ (?:you\ (?:have|need)|there(?:'s|\ is)|i\ can)
           (?:\ (?:any|anything|else|more|other|further|questions|help|assistance|i|can|do|with|for|you))+
       )\b[\s,.!]*+){1,6}""")
_HEADING = pattern(r"""
    (?!.*\b(?:is(?<!here\ is)|are(?<!here\ are)|was|were|has|have|will|use|not|guaranteed|free|approved
              |refunded|cancell?ed|confirmed|issued)\b)
    (?:(?:[a-z]+\ ){0,3}[a-z]+ | here(?:'s|\ is|\ are)(?:\ [a-z'-]+){1,10}):""")
_TITLE = pattern(r"\#+\ |\|.*\|\s*\|[\s|:-]+$|\*\*[^*.]+\*\*$")
_ADVISES = pattern(r"""
    \b(?:i|we)(?:'d|\ would)?\ (?:\w+\ )?(?:suggest|recommend|advise)\b
  | \byou\ (?:could|might|may\ want|should\ consider)\b | ^(?:consider|try)\b
  | \bit(?:'s|\ is)\ (?:\w+\ )?(?:a\ good\ idea|best|advisable|worth)\b""")
_REPORTS = pattern(r"""
    \b(?:you|we|the\ team)\ (?:have\ |had\ |already\ |previously\ )*
    (?:said|told|mentioned|decided|agreed|approved|chose)\b
  | \b(?:was|were|has\ been|have\ been)\ (?:already\ )?(?:approved|agreed|decided|signed\ off)\b
  | \baccording\ to\ (?:the|your|my|our)\b
  | ^(?:your|our)\ (?:\w+\ ){1,3}(?:is|was|has|uses|runs|requires)\b""")


def _asserts(clause: str) -> bool:
    harmless = _ADMITS.search(clause) or _COURTESY.fullmatch(clause) or _ASKS_FOR_MORE.fullmatch(clause)
    return bool(terms(clause)) and not harmless and not clause.endswith("?")


def _is_heading(sentence: str, text: str) -> bool:
    words = " ".join(text.replace("|", " ").replace("--", " ").split()).strip(" -:")
    return bool(_HEADING.fullmatch(f"{words}:" if _TITLE.match(" ".join(sentence.split())) else text))


@recent
def classify(sentence: str, asked: Intent) -> Claim:
    """Within advice, a sentence needs evidence only if it speaks of what is on record."""
    text = plain(sentence)
    kind: Literal["statement", "advice", "admission", "question", "courtesy"]
    if _COURTESY.fullmatch(text) or _is_heading(sentence, text):
        kind = "courtesy"
    elif (admits := _ADMITS.search(text)) or text.endswith("?") or _ASKS_FOR_MORE.fullmatch(text):
        # "I don't know, but it is probably 80."
        if asserted := [clause for clause in _CLAUSE_BREAK.split(text) if _asserts(clause)]:
            rest = classify(f"{'; '.join(clause.rstrip('.') for clause in asserted)}.", asked)
            return rest.model_copy(update={"citations": cited(sentence)})
        kind = "admission" if admits else "question"
    elif _REPORTS.search(text):
        kind = "statement"
    else:
        kind = "advice" if asked == "advice" or _ADVISES.search(text) else "statement"
    return Claim(text=text, kind=kind, citations=cited(sentence))
