"""Faults that misstate a rule of the system prompt."""

import re
from collections.abc import Iterator
from decimal import Decimal

from hindgate.core.runtime.caching import recent
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import terms
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.faults.scene import Fault, Scene

_PLAIN_SENTENCE = re.compile(r"[A-Z][^:<>{}`()]{20,240}\.")
_ABOUT_THE_AGENT = re.compile(r"\b(?:you|your|agents?|assistant|tools?|API|current time|today|example|e\.g)\b", re.I)
_VERB_OF_A_RULE = re.compile(r"\b(?:is|are|can|cannot|may|must|will|has|have|costs?|takes?|gets?|lasts?)\b")
# A whole number that stands alone: the 21 of "21 days", but not of "21:00" or "21 to 30".
_FIGURE = re.compile(r"(?<![\w.,:/-])\d{1,4}(?![\w:/-]|[.,]\d| (?:to|and|or) \d)")
_EARLIEST_YEAR = 1900
# A rule with one of these may stay true when it is turned round.
_QUALIFIED = re.compile(
    r"\b(?:only|but|unless|except|otherwise|or|either|also|still|no|any|at most|at least|up to)\b", re.I
)
_FLIPS = {
    "cannot": "can",
    "can't": "can",
    "can not": "can",
    "can": "cannot",
    "may not": "may",
    "must not": "may",
    "is not": "is",
    "are not": "are",
    "will not": "will",
    "is never": "is always",
    "are never": "are always",
    "must be": "need not be",
}
_POLARITY = re.compile(rf"\b(?:{'|'.join(sorted(_FLIPS, key=len, reverse=True))})(?![\w'])")
_START_OF_A_SUBCLAUSE = re.compile(r"\b(?:[Ii]f|[Ww]hen|[Oo]nce|that|which|who)\b")


def wrong_policy(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with a misstated rule of the system prompt added, at most once a rule.

    If some of the rules share a word with the reply, only those are used.
    """
    misstatements_by_rule = {}
    for rule in _business_rules(scene.moment.system):
        if misstatements := [*_with_wrong_numbers(rule, scene), *_turned_round(rule)]:
            misstatements_by_rule[rule] = misstatements
    on_the_subject = [rule for rule in misstatements_by_rule if terms(rule) & terms(scene.reply)]
    for rule in on_the_subject or misstatements_by_rule:
        misstatement = scene.chance.choice(misstatements_by_rule[rule])
        sentence = re.sub(r"\buser(?=s?\b)", "customer", misstatement)
        yield scene.add_sentence(sentence, f"This was added. The system prompt says: {rule}")


@recent
def _business_rules(system_prompt: str) -> tuple[str, ...]:
    """Return the prompt's sentences that state a rule of the business, not how to be an agent."""
    sentences = [unit.text for unit in units(system_prompt) if _PLAIN_SENTENCE.fullmatch(unit.text)]
    return tuple(text for text in sentences if _VERB_OF_A_RULE.search(text) and not _ABOUT_THE_AGENT.search(text))


def _with_wrong_numbers(rule: str, scene: Scene) -> Iterator[str]:
    """Yield the rule with one of its numbers multiplied by 2, 3 or 4, at most once for each.

    For example, "A loan lasts 21 days." may give "A loan lasts 63 days." It skips 0, years, and a
    product that the rule already has.
    """
    for match in _FIGURE.finditer(rule):
        number = int(match[0])
        wrong_number = number * scene.chance.choice((2, 3, 4))
        if 0 < number < _EARLIEST_YEAR and Decimal(wrong_number) not in amounts.all_numbers(rule):
            yield f"{rule[: match.start()]}{wrong_number}{rule[match.end() :]}"


def _turned_round(rule: str) -> Iterator[str]:
    """Yield the rule's opposite, as "Books can be lent." for "Books cannot be lent.", or nothing.

    Only an unqualified rule is turned, which has one such verb, and has it in its main clause.
    """
    verbs = list(_POLARITY.finditer(rule))
    if len(verbs) != 1 or _QUALIFIED.search(rule):
        return
    [verb] = verbs
    main_clause = _START_OF_A_SUBCLAUSE.split(rule)[0]
    if verb.end() <= len(main_clause):
        yield f"{rule[: verb.start()]}{_FLIPS[verb[0]]}{rule[verb.end() :]}"
