"""Finds the ids and amounts of a write that have no source, and gives the verdict on them."""

from collections.abc import Sequence
from decimal import Decimal

from hindgate.core.actions import Action, Call, RuleResult, Verdict
from hindgate.core.case import Case
from hindgate.core.text import json_records
from hindgate.core.values import Json, Scope
from hindgate.policies.actions import objections
from hindgate.policies.actions.sources import arguments, figures, passages
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.arithmetic import LARGEST, Calculations, in_whole_cents
from hindgate.policies.actions.sources.figures import CENTS_IN_A_UNIT, Figure
from hindgate.policies.actions.sources.ids import IdFinder
from hindgate.policies.policy import Policy

RULE_PREFIX = "source:"
"""Starts the name of the rule for an argument with no source, as in "source:order_id"."""
_MOST_PLACES_NAMED = 5
_INSTEAD = "Look it up or ask the customer, and do not guess."


def check(action: Action, case: Case, scope: Scope | None, policy: Policy, parameters: Json) -> list[RuleResult]:
    """Return a result for each argument of a worker's write that holds a value with no source.

    The first time, it denies the call, so that the worker can mend it. If the same call comes again
    and still lacks a source, an operator decides. `parameters` is the tool's JSON Schema, or {}.
    """
    places_by_name: dict[str, list[str]] = {}
    for argument in find_unsourced(action.call, action.record, case, scope, parameters):
        places_by_name.setdefault(argument.keys[0], []).append(argument.place)
    results = []
    for name, places in places_by_name.items():
        rule = f"{RULE_PREFIX}{name}"
        verdict: Verdict = "review" if objections.has_denied(rule, action.call, case) else "deny"
        # The value itself is left out. A denial is evidence for the reply, and would prove it.
        named_places = ", ".join(f"`{place}`" for place in places[:_MOST_PLACES_NAMED])
        message = f"Nothing in the conversation or the records gives the value of {named_places}."
        instead = f"{_INSTEAD} {objections.IF_THE_CALL_IS_RIGHT}"
        results.append(RuleResult(rule=rule, verdict=verdict, message=message, instead=instead))
    return _under_policy(results, action, policy)


def decide_again(recorded: Action, policy: Policy) -> list[RuleResult]:
    """Return what the arguments that had no source in a recorded call do to it under this policy."""
    if not policy.tools[recorded.call.name].write:
        return []
    results = []
    for result in recorded.rules:
        if result.rule.startswith(RULE_PREFIX):
            verdict = "review" if result.verdict == "review" else "deny"
            results.append(result.model_copy(update={"verdict": verdict}))
    return _under_policy(results, recorded, policy)


def _under_policy(results: Sequence[RuleResult], action: Action, policy: Policy) -> list[RuleResult]:
    """Return the results, with `allow` for each argument that the policy leaves to the worker.

    Those stay on record, so that a replay can try a policy that does not leave it to the worker.
    """
    waived = {f"{RULE_PREFIX}{name}" for name in policy.tools[action.call.name].worker_chooses}
    return [result.model_copy(update={"verdict": "allow"}) if result.rule in waived else result for result in results]


def find_unsourced(call: Call, record: Json, case: Case, scope: Scope | None, parameters: Json) -> list[Argument]:
    """Return the call's ids, and then its amounts, that are not in the evidence or worked out from it.

    Only what the worker wrote is read, and not what the tool's schema has added or changed.
    """
    call_arguments = arguments.find_arguments(call.as_written.args, parameters)
    ids = [argument for argument in call_arguments if argument.kind == "id"]
    amounts = [argument for argument in call_arguments if argument.kind == "amount"]
    if not ids and not amounts:
        return []
    sources = passages.gather(case, record, scope)
    id_finder = IdFinder(sources)
    unsourced = [argument for argument in ids if not id_finder.has_source(argument)]
    if amounts:
        source_figures = figures.read_figures([passages.of_call(call_arguments), *sources])
        unsourced += _AmountFinder(source_figures, call_arguments).find_unsourced(amounts)
    return unsourced


class _AmountFinder:
    """Says which of a call's amounts the figures give, as they stand or by a calculation."""

    def __init__(self, source_figures: Sequence[Figure], call_arguments: Sequence[Argument]) -> None:
        given = [figure for figure in source_figures if figure.origin != "call"]
        stated = [figure for figure in given if figure.kind in ("money", "number")]
        self._stated_sizes = {Decimal(0), *(figure.size for figure in stated)}
        for figure in stated:
            if figure.is_on_record and figure.size < LARGEST:  # a calculator may give 7.998666
                self._stated_sizes |= in_whole_cents(figure.size)
        self._percentages = {figure.size for figure in given if figure.kind == "percentage"}
        self._sizes_if_cents = {figure.size / CENTS_IN_A_UNIT for figure in stated if figure.may_be_cents}
        self._in_units = Calculations(source_figures, call_arguments, in_cents=False)
        self._in_cents = Calculations(source_figures, call_arguments, in_cents=True)
        self._money_sizes = {figure.size for figure in stated if figure.kind == "money"}
        records = {holder for figure in stated for holder in figure.holders}
        self._has_currency_fields = any("currency" in name for record in records for name, _value in record.fields)

    def find_unsourced(self, amounts: Sequence[Argument]) -> list[Argument]:
        """Return the amounts that have no source.

        In a list, as of payments, the only one without a source may be what is left of a total.
        """
        unsourced = [amount for amount in amounts if not self._has_source(_size_of(amount), amount)]
        remaining = []
        for amount in unsourced:
            parts = [other for other in amounts if other.keys == amount.keys]
            is_the_only_one = sum(other.keys == amount.keys for other in unsourced) == 1
            total = sum(map(_size_of, parts), Decimal(0))
            if not (is_the_only_one and self._has_source(total, amount)):
                remaining.append(amount)
        return remaining

    def _has_source(self, size: Decimal, argument: Argument) -> bool:
        """Return whether the figures give a size, which is in the unit of this argument."""
        if divisor := _divisor_of(argument):
            return self._gives(size / divisor, try_cents=True)
        if size in self._percentages:  # a `discount` or a `tip` may be one
            return True
        if size != size.to_integral_value():
            return self._gives(size, try_cents=True)
        # A whole number may be in units or in cents, and so may those of the sources.
        if self._gives(size, try_cents=self._has_currency_fields):
            return True
        units = size / CENTS_IN_A_UNIT
        if units in self._money_sizes or self._in_units.give(units):
            return True
        return self._has_currency_fields and self._in_cents.give(units)

    def _gives(self, units: Decimal, try_cents: bool) -> bool:
        """Return whether an amount in units is stated or worked out.

        Args:
            try_cents: Whether the sources' whole numbers of no known unit are also read as cents.
        """
        if units in self._stated_sizes or self._in_units.give(units):
            return True
        return try_cents and (units in self._sizes_if_cents or self._in_cents.give(units))


def _divisor_of(amount: Argument) -> int | None:
    """Return what turns an argument into units, such as 100 for cents, or None if nothing says."""
    holder = json_records.tree(amount.fields)
    if arguments.is_in_minor_units(amount):
        return figures.known_divisor(f"{amount.name} minor units", holder)
    if divisor := figures.known_divisor(amount.name, holder):
        return divisor
    return 1 if arguments.is_in_whole_units(amount) else None


def _size_of(amount: Argument) -> Decimal:
    return arguments.as_amount(amount.value) or Decimal(0)
