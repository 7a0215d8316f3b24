"""Compares the numbers, dates, ids and choices in a text with those of a proposed call."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal

from hindgate.core.actions import Action
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import plain, sentences, terms
from hindgate.core.values import Json
from hindgate.policies.consent import records
from hindgate.policies.values import Value, time_zones, values
from hindgate.policies.values.parsers import dates

_FEWEST_ID_DIGITS = 5  # a shorter run of digits is a quantity
_FEWEST_ENDING_DIGITS = 4  # as in "the card ending 4242"


def other_values(message: str, action: Action, last_reply: str, call_text: str, record_text: str) -> list[str]:
    """Return the numbers, dates and ids in a message that are not the proposal's, as written.

    A value from the agent's last reply is no difference if the proposal has none of its sort. Nor
    is another record's id from it beside the proposal's own, as in "Yes, cancel both W1 and W2".

    Args:
        call_text: The tool's name and arguments.
        record_text: The words of the records that the call is about.
    """
    in_message = [value for sentence in sentences(message) for value in values(plain(sentence)) if _is_a_detail(value)]
    proposed = [*values(action.description), *values(call_text)]

    restated_ids = [value for value in in_message if value.kind == "id" and is_among(value, proposed)]
    fixed_sorts = set(map(sort_of, proposed)) - set(map(sort_of, restated_ids))
    if any(type(value) in (int, float) for value in json_records.scalars(action.call.args)):
        fixed_sorts |= {"money", "number"}

    accepted = [
        *proposed,
        *(value for value in values(record_text) if not value.is_money),
        *(value for value in values(last_reply) if sort_of(value) not in fixed_sorts),
    ]
    implied_numbers = _implied_numbers(action.call.args)
    weekdays = set(_weekdays_of(proposed))
    differences = []
    for value in in_message:
        is_implied = value.kind == "number" and value.size in implied_numbers
        is_its_weekday = value.kind == "weekday" and not value.wanted_forms.isdisjoint(weekdays)
        if not is_implied and not is_its_weekday and not is_among(value, accepted):
            differences.append(value.written)
    return differences


def rival_values(message: str, action: Action, last_reply: str, call_text: str, record_text: str) -> list[str]:
    """Return those of a message's `other_values` that could replace a value that the customer was shown.

    "I have waited 10 years" has no such value, unless the proposal or the last reply counts years.
    """
    shown_sorts = {sort_of(value) for text in (action.description, call_text, last_reply) for value in values(text)}
    if shown_sorts & {"money", "number"}:
        shown_sorts |= {"money", "number"}
    differences = other_values(message, action, last_reply, call_text, record_text)
    in_message = [value for sentence in sentences(message) for value in values(plain(sentence))]
    return [value.written for value in in_message if value.written in differences and _could_rival(value, shown_sorts)]


def _could_rival(value: Value, shown_sorts: set[str]) -> bool:
    """Return whether a value is of a sort that was shown, or is an id, which is never small talk."""
    return value.kind in ("id", "ending") or sort_of(value) in shown_sorts


def _implied_numbers(args: Json) -> set[Decimal]:
    """Return the numbers that a customer may use for a call though no argument has them.

    They are the length of each list argument, and each amount of cents in whole units.
    """
    lengths = {Decimal(len(value)) for value in args.values() if isinstance(value, list)}
    cents = [value for name, value in args.items() if type(value) is int and "cents" in name]
    return lengths | {Decimal(amount) / 100 for amount in cents}


def _weekdays_of(proposed: Sequence[Value]) -> Iterator[str]:
    """Yield the weekday, such as "tuesday", of each date that has a year and only one reading."""
    for value in proposed:
        if len(value.days) != 1:
            continue
        try:
            day = date(*value.days[0])
        except ValueError:
            continue
        yield dates.WEEKDAYS[day.weekday()]


def _is_a_detail(value: Value) -> bool:
    """Return whether a value in a customer's answer is worth comparing with the proposal's.

    The "one" of "that one" and a field's name are not.
    """
    is_field_name = value.spelt_out and "_" in value.written
    return value.written.lower() != "one" and not is_field_name


def sort_of(value: Value) -> str:
    """Return a label that values share if one could stand in the other's place.

    It is "method" for a way to pay (whose ids have several forms), "email", "id of 8" for an id of
    that length, "money", a unit such as "kg", "number", or "time" for a date or a time.
    """
    written = value.written
    if value.kind == "ending" or (value.kind == "id" and "_" in written):
        return "method"
    if value.kind == "id" or (written.isdigit() and len(written) >= _FEWEST_ID_DIGITS):
        return "email" if "@" in written else f"id of {len(written)}"
    if value.kind != "number":
        return "time"
    if value.is_money:
        return "money"
    return " ".join(sorted(value.units)) or "number"


def other_choices(message: str, proposal_text: str, alternatives: Sequence[Record], schema: Json) -> Iterator[str]:
    """Yield each choice that the message names and the proposal does not, such as another card.

    The choices are the `enum` options in the tool's schema, and the texts of the `alternatives`.
    """
    parameters = schema.get("function", {}).get("parameters", {}).get("properties", {})
    choices = [str(option) for parameter in parameters.values() for option in parameter.get("enum", ())]
    choices += [text for record in alternatives for text in records.texts(record)]
    proposal_terms = word_stems(proposal_text)
    message_terms = word_stems(message)
    for choice in dict.fromkeys(choices):
        choice_terms = set(filter(str.isalpha, word_stems(choice)))
        if choice_terms - proposal_terms and choice_terms <= message_terms:
            yield choice


def shows(reply: str, text: str) -> bool:
    """Return whether a reply has a text's figures and ids in any form, and its other words.

    It tells whether the customer was shown `text`, a part of a proposal.
    """
    text_values = values(text)
    other_words = text
    for value in reversed(text_values):
        other_words = other_words[: value.start] + " " + other_words[value.end :]
    if not word_stems(other_words) <= word_stems(reply):
        return False
    without_markdown = re.sub(r"[*`]", "", reply)
    return all(is_among(value, values(without_markdown)) for value in text_values)


def word_stems(text: str) -> frozenset[str]:
    """Return the stems of a text's meaningful words. A name such as `gift_card` counts as two."""
    return terms(json_records.name_as_words(text))


def is_among(value: Value, others: Sequence[Value]) -> bool:
    """Return whether any of the others means the same as the value, however it is written."""
    return any(_means_the_same(value, other) for other in others)


def _means_the_same(value: Value, other: Value) -> bool:
    """Return whether a value could be another way to write the other, as "May 5" is of 2026-05-05.

    A year, a unit or a time zone that one of them leaves out makes no difference.
    """
    if value.kind == "date":
        return any(_is_same_day(day, other_day) for day in value.days for other_day in other.days)
    if value.kind == other.kind == "number":
        units_differ = value.units and other.units and value.units.isdisjoint(other.units)
        return value.size == other.size and not units_differ
    if value.kind in ("number", "ending") and value.written.isdigit():  # it may be the end of an id
        if len(value.written) >= _FEWEST_ENDING_DIGITS:
            return other.written.endswith(value.written)
        return other.written == value.written
    if value.kind == other.kind == "time":
        day = other.on_date or value.on_date
        if not time_zones.share_an_offset(value.zones, other.zones, day, int(other.amount)):
            return False
    if value.wanted_forms & other.given_forms:
        return True
    return value.kind == "time" and value.key == other.key


def _is_same_day(one: tuple[int, int, int], other: tuple[int, int, int]) -> bool:
    """Return whether two dates, each as (year, month, day), agree.

    A year of 0 means that none was given, and agrees with any year.
    """
    year, *month_and_day = one
    other_year, *other_month_and_day = other
    years_agree = year == other_year or 0 in (year, other_year)
    return years_agree and month_and_day == other_month_and_day
