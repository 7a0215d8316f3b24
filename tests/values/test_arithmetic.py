"""Sums, equations and durations are worked out."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hindgate.core.evidence import Evidence

STAY = {
    "booking_id": "H204",
    "guests": [{"name": "Ana"}, {"name": "Bo"}, {"name": "Cy"}],
    "extras": [{"name": "Sauna", "price": 38.25}, {"name": "Dinner", "price": 64.1}, {"name": "Bike", "price": 22.0}],
}
TODAY = Evidence(id="d1", text="Today is Monday, 2031-08-04.", origin="clock")


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("Your extras come to {}.", "$124.35", "$125.35"),
        ("The sauna and the bike come to {}.", "$60.25", "$61.25"),
        ("Dinner costs {} more than the sauna.", "$25.85", "$25.15"),
        ("Dinner for all of you is {}.", "$192.30", "$193.20"),
        ("With the 10% discount, dinner is {}.", "$57.69", "$56.79"),
        ("Four lockers cost {}.", "$140", "$145"),
    ],
)
def test_a_figure_that_follows_from_the_evidence_is_established(wrong, draft, right, other):
    evidence = STAY, "Members get 10% off. A locker is 35 dollars."
    assert wrong(draft.format(right), *evidence) == []
    assert wrong(draft.format(other), *evidence) == [other]


@pytest.mark.parametrize(
    ("equation", "right"),
    [
        ("$38.25 + $22 = ", "$60.25"),
        ("$64.10 (dinner) \u2212 $38.25 (sauna) = ", "$25.85"),
        ("($38.25 + $22) \u00d7 3 guests = ", "$180.75"),
        ("For two more: $22/guest x 2 = ", "$44"),
        ("Offer 1 - $38.25 + $22 = ", "$60.25"),
        ("$22 \u00d7 2 + $22 = $44 + $22 = ", "$66"),
    ],
)
def test_a_written_equation_is_computed_even_when_its_result_is_on_record(mismatches, equation, right):
    assert mismatches(equation + right, STAY) == []
    [found] = mismatches(equation + "$64.10", STAY)
    assert found.problem == "WRONG_SUM"
    assert right[1:] in found.detail


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("$45 and $12 together cost {}.", "$57", "$33"),
        ("With $12 on top of $45, you pay {}.", "$57", "$33"),
        ("After deducting $12 from $45, it is {}.", "$33", "$57"),
        ("Both come to {}.", "$57", "$33"),
        ("The difference between $45 and $12 is {}.", "$33", "$57"),
        ("Without the add-on's $12, your total drops by $12 from $45 to {}.", "$33", "$35"),
    ],
)
def test_the_search_keeps_to_the_operation_that_the_sentence_names(wrong, draft, right, other):
    evidence = "The plan costs $45.", "The add-on costs $12."
    assert (wrong(draft.format(right), *evidence), wrong(draft.format(other), *evidence)) == ([], [other])


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [("Rent rose {}, from $640 to $720.", "12.5%", "11%"), ("Rent has risen by {}.", "12.5%", "8%")],
)
def test_a_percentage_follows_from_two_amounts(wrong, draft, right, other):
    evidence = "Rent was $640 in May.", "Rent was $720 in June."
    assert (wrong(draft.format(right), *evidence), wrong(draft.format(other), *evidence)) == ([], [other])


def test_a_right_equation_does_not_excuse_an_invented_operand(wrong):
    assert wrong("$38.25 + $700 = $738.25", STAY) == ["$700"]


def test_two_invented_amounts_do_not_establish_each_other(wrong):
    assert wrong("You get $410 each, so $1,230 in all.", STAY) == ["$410", "$1,230"]


def test_the_total_of_the_records_that_a_line_names_is_established(wrong):
    legs = [{"train_id": f"IC{n}", "fares": {"first": 90 + 17 * n, "second": 41 + 6 * n}} for n in range(1, 30)]
    assert wrong("IC3 and IC20, in second class: $220", legs) == []


@pytest.mark.parametrize("term", ["42 days", "63 days", "7 days"])
def test_a_term_in_a_rule_is_not_multiplied_by_the_length_of_some_list(wrong, term):
    assert wrong(f"You can cancel within {term}.", STAY, "Guests can cancel within 21 days.") == [term]


def test_values_past_the_most_that_are_checked_are_mismatches(wrong):
    assert wrong("$22 or " * 500 + "$38.25", STAY) == ["$38.25"]


def test_a_difference_of_measures_is_established(wrong):
    line = {"line_id": "L7", "limit_gb": 12, "used_gb": 7.3}
    assert wrong("You have 4.7 GB left.", line) == []
    assert wrong("You have 5.7 GB left.", line) == ["5.7 GB"]


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("You arrive on August 9, in {}.", "5 days", "6 days"),
        ("From August 9 to August 13 is {}.", "4 nights", "7 nights"),
        ("You arrive on {}, August 9.", "Saturday", "Monday"),
        ("You have 21 days from today, until {}.", "August 25", "August 27"),
        ("The tour runs from 9:15 am to 11:45 am, so 2 hours {}.", "30 minutes", "50 minutes"),
    ],
)
def test_dates_and_durations_follow_from_each_other(wrong, draft, right, other):
    stay = {"from": "2031-08-09", "to": "2031-08-13", "tour": {"starts": "09:15", "ends": "11:45"}}
    evidence = stay, TODAY, "An offer stands for 21 days."
    assert wrong(draft.format(right), *evidence) == []
    assert other in wrong(draft.format(other), *evidence)


def test_many_amounts_on_record_do_not_let_most_wrong_ones_through(wrong):
    prices = [100 + (n * n * 37) % 800 for n in range(60)]
    rooms = [{"room_id": f"R{n}", "price": price} for n, price in enumerate(prices)]
    invented = [amount for amount in range(200, 800, 3) if amount not in prices]
    passed = [amount for amount in invented if not wrong(f"You owe ${amount}.", rooms)]
    assert len(passed) < len(invented) / 5


PIECES = [*"0123456789$€.,-+*/=%():` \n", " May ", " pm", " days", " million", "about ", "İ", "\u017f", "٣", "{", "}"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=300)
@given(*[st.lists(st.sampled_from(PIECES), max_size=40).map("".join)] * 2)
def test_no_text_makes_the_check_fail(wrong, draft, evidence):
    wrong(draft, evidence, STAY, TODAY, '{"a": NaN, "b": 1e400, "c": [[]]}')
