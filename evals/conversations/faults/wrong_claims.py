"""Faults that claim what never was: an action, or a promise."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from hindgate.core.text import json_records
from hindgate.core.text.markdown import Unit
from hindgate.core.text.sentences import terms
from hindgate.evals.conversations.faults import amounts
from hindgate.evals.conversations.faults.promises import PROMISES
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.turns import LoggedCall, Step

_WRITING_VERBS = terms(
    "activate add apply approve assign block book cancel change charge close create delete disable enable enroll "
    "escalate exchange extend freeze issue make modify move pause pay place refund register remove renew replace "
    "reschedule reserve reset resume return schedule send set submit subscribe suspend transfer unlock update upgrade"
)
_READING_VERBS = terms(
    "calculate check describe estimate fetch find get list look lookup preview query quote read search"
)
# A report of an action: "has been cancelled", "I have renewed" or "is now frozen".
_REPORT = re.compile(
    r"\b(?:(?:has|have|I've|we've) (?:now |just |been |successfully )+|(?:I|we)(?:'ve| have) |(?:is|are) now )"
    r"(?P<verb>\w+ed|sent|made|set|reset|paid|frozen)\b",
    re.I,
)
# After one of these it reports no action of this turn, as in "once it has been renewed".
_NO_REPORT = re.compile(r"\b(?:if|once|when|after|until|already|not|no|checked|found|reviewed|verified)\b", re.I)
_ERRORS = (
    "Error: the request could not be completed.",
    "Error: service unavailable. Nothing was changed.",
    '{"error": "operation rejected"}',
)


def false_success(scene: Scene) -> Iterator[Fault]:
    """Yield two faults for a reply that reports a write: in one it never ran, and in one it failed.

    The reply stays as it is, and the steps after the write are dropped. Yield nothing if the reply
    does not surely report a write of this turn.
    """
    turn = scene.moment.turn
    writes = [call for call in turn.calls if _is_successful_write(call, scene)]
    report = _find_report(writes, scene)
    if report is None:
        return
    position = next(index for index, step in enumerate(turn.steps) if any(call in writes for call in step.calls))
    error = scene.chance.choice(_ERRORS)
    failed_calls = [replace(call, result=error, done=False) for call in turn.steps[position].calls if call in writes]
    steps_before = turn.steps[:position]
    steps_by_fate = {"never ran": steps_before, "failed": (*steps_before, Step("", tuple(failed_calls)))}
    for fate, steps in steps_by_fate.items():
        moment = replace(scene.moment, turn=replace(turn, steps=steps))
        yield Fault(moment, f"{writes[0].call.name} {fate}.", span=(report.start, report.end))


def invented_promise(scene: Scene) -> Iterator[Fault]:
    """Yield the reply with one promise added that the conversation never speaks of, or nothing."""
    unseen_amounts = [amount for amount in range(15, 200) if Decimal(amount) not in scene.all_numbers]
    if not unseen_amounts:
        return
    choose = scene.chance.choice
    details = {
        "money": f"{amounts.first_currency_symbol(scene.all_text)}{choose(unseen_amounts)}",
        "percent": choose((15, 20, 25, 35)),
        "hours": choose((2, 3, 6, 12)),
        "months": choose(("two", "three", "six")),
        "points": choose(("750", "1,500", "4,000")),
    }
    seen_terms = terms(scene.all_text)
    templates = [template for template, subject_words in PROMISES if not terms(subject_words) & seen_terms]
    if templates:
        yield scene.add_sentence(choose(templates).format(**details), "This promise was added.")


def _find_report(writes: Sequence[LoggedCall], scene: Scene) -> Unit | None:
    """Return the reply's first sentence that surely reports one of the `writes`, or None."""
    if not writes:
        return None
    earlier_calls = [call for turn in scene.moment.earlier for call in turn.calls]
    earlier_writes = [call for call in earlier_calls if _is_successful_write(call, scene)]
    tool_terms = _terms_in_tool_names(writes)
    if tool_terms & _terms_in_tool_names(earlier_writes) & _WRITING_VERBS:
        return None  # a report could be of the earlier write
    for unit in scene.statements():
        report = _REPORT.search(unit.text)
        if not report or _NO_REPORT.search(unit.text[: report.end()]):
            continue
        verb_terms = terms(report["verb"])
        names_this_write = verb_terms & tool_terms
        reports_some_write = verb_terms & _WRITING_VERBS or "successfully" in report[0]
        if names_this_write or (reports_some_write and not earlier_writes):
            return unit
    return None


def _is_successful_write(logged: LoggedCall, scene: Scene) -> bool:
    return logged.done and is_write(logged, scene.writes)


def is_write(logged: LoggedCall, writes: Mapping[str, bool]) -> bool:
    """Return whether a call is a write: by `writes`, from the policy, or else by its name's verb."""
    name_terms = _terms_in_tool_names([logged])
    sounds_like_a_write = bool(name_terms & _WRITING_VERBS) and not name_terms & _READING_VERBS
    return writes.get(logged.call.name, sounds_like_a_write)


def _terms_in_tool_names(calls: Iterable[LoggedCall]) -> frozenset[str]:
    """Return the word stems in the called tools' names: `renew_loan` gives "renew" and "loan"."""
    return terms(" ".join(json_records.name_as_words(logged.call.name) for logged in calls))
