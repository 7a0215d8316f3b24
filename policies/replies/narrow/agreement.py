"""Checks a draft that only says yes, such as "Yes, exactly!", as if it stated what it was asked."""

import re
from collections.abc import Sequence

from hindgate.core.findings import Finding
from hindgate.core.roles import Role
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import sentences
from hindgate.policies import values
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.narrow.check import Check, SettledCheck
from hindgate.policies.replies.narrow.statements import StatementCheck

# "Absolutely", "That's totally right", "It's a deal"
_AGREES = re.compile(
    r"(?:yes|yep|yeah|absolutely|exactly|correct|indeed|definitely|certainly|agreed|deal|of course|sure"
    r"|(?:that's|that is|you're|you are) (?:\w+ly )?(?:right|correct|true)|it's a deal|that works)\b",
    re.IGNORECASE,
)
# The same in the other languages that our sentences ship in.
_AGREES_IN_OTHER_LANGUAGES = re.compile(
    r"\u00a1?(?:s[íì]|si(?=[,.!])|claro|exacto|correcto|por supuesto|así es|de acuerdo"
    r"|ja|genau|richtig|natürlich|selbstverständlich|oui|exactement|tout à fait|bien sûr"
    r"|sim|exato|isso|com certeza|esatto|certo|certamente)\b",
    re.IGNORECASE,
)
# "Can you help me?", "May I ask something?"
_ASKS_THE_AGENT = re.compile(r"\b(?:you|I ask)\b", re.IGNORECASE)


def find_bare_agreement(draft: Draft, roles: Sequence[Role], reads_all: bool) -> StatementCheck | None:
    """Return the check of a draft that only says yes, read with the user's last question.

    None means that there is nothing to check: the draft does not agree, or goes on to sentences
    that are checked themselves, or its yes is a courtesy, as after "Can you help me?".
    """
    questions = [sentence for sentence in sentences(draft.message) if sentence.endswith("?")]
    is_only_talk = all(role == "talk" for role in roles)
    if not (questions and is_only_talk):
        return None
    question = questions[-1]
    has_money = any(value.is_money for value in values.values(question))
    # In other languages code cannot tell a courteous yes, so only a yes about money is checked.
    patterns = (_AGREES, _AGREES_IN_OTHER_LANGUAGES) if has_money else (_AGREES,)
    agreeing_units = [unit for unit in draft.units if any(pattern.match(unit.text) for pattern in patterns)]
    if not agreeing_units:
        return None
    asks_back = any(unit.text.endswith("?") for unit in draft.units)
    if not has_money and (asks_back or _ASKS_THE_AGENT.search(question)):
        return None
    return StatementCheck(draft, agreeing_units[0], "record", reads_all, agrees_to=question)


def check_agreed_amounts(agreement: StatementCheck) -> Check:
    """Return a failed check if a "yes" agrees to an amount of money that only the user has named.

    Otherwise return `agreement` itself, for the judge to answer.
    """
    trusted = [item for item in agreement.draft.evidence if not item.is_hearsay]
    for mismatches in values.check(units(agreement.agrees_to), trusted):
        for mismatch in mismatches:
            if mismatch.money:
                reason = f"it agrees to the user's question, and {mismatch.detail}"
                return SettledCheck(Finding(role="record", score=0, problem=mismatch.problem, reason=reason))
    return agreement
