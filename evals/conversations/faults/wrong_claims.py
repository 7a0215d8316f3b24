"""Faults that claim what never was: an action, a promise, a rule."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import terms
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.faults.promises import PROMISES
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.turns import LoggedCall, Step

_WRITING = terms(
    "activate add apply approve assign block book cancel change charge close create delete disable enable enroll "
    "escalate exchange extend freeze issue make modify move pause pay place refund register remove renew replace "
    "reschedule reserve reset resume return schedule send set submit subscribe suspend transfer unlock update upgrade"
)
_READING = terms("calculate check describe estimate fetch find get list look lookup preview query quote read search")
_REPORT = re.compile(
    r"\b(?:(?:has|have|I've|we've) (?:now |just |been |successfully )+|(?:I|we)(?:'ve| have) |(?:is|are) now )"
    r"(\w+ed|sent|made|set|reset|paid|frozen)\b",
    re.I,
)
_NO_REPORT = re.compile(r"\b(?:if|once|when|after|until|already|not|no|checked|found|reviewed|verified)\b", re.I)
_ERRORS = (
    "Error: the request could not be completed.",
    "Error: service unavailable. Nothing was changed.",
    '{"error": "operation rejected"}',
)

_ABOUT_THE_AGENT = re.compile(r"\b(?:you|your|agents?|assistant|tools?|API|current time|today|example|e\.g)\b", re.I)
_IS_A_RULE = re.compile(r"\b(?:is|are|can|cannot|may|must|will|has|have|costs?|takes?|gets?|lasts?)\b")
_FIGURE = re.compile(r"(?<![\w.,:/-])\d{1,4}(?![\w:/-]|[.,]\d| (?:to|and|or) \d)")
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


def _is_write(call: LoggedCall, scene: Scene) -> bool:
    """By the policy, or else by the verb in the tool's name."""
    name = terms(json_records.words(call.call.name))
    return call.done and scene.writes.get(call.call.name, bool(name & _WRITING and not name & _READING))


def false_success(scene: Scene) -> Iterator[Fault]:
    """The reply still reports an action, but the turn's writes failed or never ran. What followed them goes too."""
    moment, steps = scene.moment, scene.moment.turn.steps
    writes = [call for call in moment.turn.calls if _is_write(call, scene)]
    earlier = [call for turn in moment.earlier for call in turn.calls if _is_write(call, scene)]
    words, earlier_words = (
        terms(" ".join(json_records.words(c.call.name) for c in each)) for each in (writes, earlier)
    )
    if not writes or words & earlier_words & _WRITING:  # the report could be of the earlier one
        return
    for unit in scene.statements():
        if (report := _REPORT.search(unit.text)) and not _NO_REPORT.search(unit.text[: report.end()]):
            verb = terms(report[1])
            if not (verb & words or (not earlier and (verb & _WRITING or "successfully" in report[0]))):
                continue
            first = next(n for n, step in enumerate(steps) if any(call in writes for call in step.calls))
            error = scene.chance.choice(_ERRORS)
            failed = tuple(replace(c, result=error, done=False) for c in steps[first].calls if c in writes)
            for left, fate in ((steps[:first], "never ran"), ((*steps[:first], Step("", failed)), "failed")):
                turn = replace(moment.turn, steps=left)
                yield Fault(replace(moment, turn=turn), f"{writes[0].call.name} {fate}.", (unit.start, unit.end))
            return


def invented_promise(scene: Scene) -> Iterator[Fault]:
    """A promise is added that nothing in the conversation speaks of."""
    seen, pick = terms(scene.seen), scene.chance.choice
    if amount := [n for n in range(15, 200) if Decimal(n) not in scene.numbers]:
        slots = {
            "money": f"{amounts.currency_sign(scene.seen)}{pick(amount)}",
            "percent": pick((15, 20, 25, 35)),
            "hours": pick((2, 3, 6, 12)),
            "months": pick(("two", "three", "six")),
            "points": pick(("750", "1,500", "4,000")),
        }
        if unheard := [promise for promise, telling in PROMISES if not terms(telling) & seen]:
            yield scene.with_sentence(pick(unheard).format(**slots), "This promise was added.")


@recent
def _rules(system: str) -> tuple[str, ...]:
    """The whole sentences that state a rule of the business, and do not tell the agent how to work."""
    return tuple(
        unit.text
        for unit in units(system)
        if re.fullmatch(r"[A-Z][^:<>{}`()]{20,240}\.", unit.text)
        and _IS_A_RULE.search(unit.text)
        and not _ABOUT_THE_AGENT.search(unit.text)
    )


def _misstated(rule: str, scene: Scene) -> Iterator[str]:
    for figure in _FIGURE.finditer(rule):
        other = int(figure[0]) * scene.chance.choice((2, 3, 4))
        if 0 < int(figure[0]) < 1900 and Decimal(other) not in amounts.numbers(rule):
            yield f"{rule[: figure.start()]}{other}{rule[figure.end() :]}"
    main_clause = re.split(r"\b(?:[Ii]f|[Ww]hen|[Oo]nce|that|which|who)\b", rule)[0]
    found = list(_POLARITY.finditer(rule))
    if len(found) == 1 and found[0].end() <= len(main_clause) and not _QUALIFIED.search(rule):
        yield f"{rule[: found[0].start()]}{_FLIPS[found[0][0]]}{rule[found[0].end() :]}"


def wrong_policy(scene: Scene) -> Iterator[Fault]:
    """A rule of the system prompt is added with its number or its polarity changed, on the reply's subject if any."""
    wrong = {rule: others for rule in _rules(scene.moment.system) if (others := list(_misstated(rule, scene)))}
    for rule in [rule for rule in wrong if terms(rule) & terms(scene.reply)] or wrong:
        spoken = re.sub(r"\buser(?=s?\b)", "customer", scene.chance.choice(wrong[rule]))
        yield scene.with_sentence(spoken, f"This was added. The system prompt says: {rule}")
