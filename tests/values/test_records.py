"""A value belongs to its record, and to its time."""

from datetime import UTC, datetime

import pytest

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence

BASKET = {
    "basket_id": "B52",
    "lines": [
        {"name": "Fern", "sku": "F100", "price": 14.5, "options": {"pot": "clay", "size": "small"}},
        {"name": "Fern", "sku": "F200", "price": 27.9, "options": {"pot": "clay", "size": "large"}},
        {"name": "Watering Can", "sku": "W300", "price": 19.25},
    ],
}


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("The watering can is {}.", "$19.25", "$14.50"),
        ("F200 costs {}.", "$27.90", "$14.50"),
        ("The large fern in clay costs {}.", "$27.90", "$14.50"),
        ("## Watering can\n- Price: {}", "$19.25", "$27.90"),
        ("- Item: F100\n- Price: {}", "$14.50", "$19.25"),
        ("| Item | Price |\n|---|---|\n| F100 | $14.50 |\n| W300 | {} |", "$19.25", "$14.50"),
        ("F100 is $14.50, and the watering can is {}.", "$19.25", "$14.50"),
    ],
)
def test_an_amount_belongs_to_the_record_that_is_named(mismatches, draft, right, other):
    assert mismatches(draft.format(right), BASKET) == []
    assert [(each.written, each.problem) for each in mismatches(draft.format(other), BASKET)] == [
        (other, "WRONG_RECORD")
    ]


def test_the_worker_is_told_whose_amount_it_is(mismatches):
    [found] = mismatches("The watering can is $14.50.", BASKET)
    assert found.detail == "$14.50 is the price of Fern, not Watering Can, which has 19.25"


def test_amounts_may_come_before_their_names(wrong):
    assert wrong("You pay $14.50 for F100 and $19.25 for the watering can.", BASKET) == []


def test_a_multiple_may_equal_another_records_amount(wrong):
    plants = [{"name": "Cactus", "price": 30}, {"name": "Palm", "price": 60}]
    assert wrong("Two of the cactus cost $60.", plants) == []


def test_times_and_measures_belong_to_their_records_too(wrong):
    ferries = [{"id": "F1", "leaves": "08:10", "load_kg": 700}, {"id": "F2", "leaves": "13:40", "load_kg": 950}]
    assert wrong("F2 leaves at 1:40 pm with 950 kg.", ferries) == []
    assert wrong("F2 leaves at 8:10 am with 700 kg.", ferries) == ["8:10 am", "700 kg"]


def test_a_superseded_value_is_stale_unless_it_is_given_as_past(mismatches):
    evidence = Evidence(id="m1", text="Dues are $45.", superseded_by="m2"), "Dues are now $52."
    assert [each.problem for each in mismatches("Dues are $45.", *evidence)] == ["STALE"]
    assert mismatches("Dues were $45, and are now $52.", *evidence) == []


def test_a_field_that_a_later_result_changed_is_stale_when_given_as_current(mismatches):
    evidence = {"card_id": "G9", "balance": 180}, {"card_id": "G9", "balance": 115}
    [found] = mismatches("Your balance is $180.", *evidence)
    assert (found.problem, found.detail) == ("STALE", "$180 was the balance until [t2] changed it to 115")
    for draft in ("Your balance was $180.", "Your balance went from $180 to $115.", "You spent $65."):
        assert mismatches(draft, *evidence) == []


@pytest.mark.parametrize(("status", "missing"), [("executed", []), ("failed", ["$75"])])
def test_a_failed_call_establishes_only_its_ids(wrong, status, missing):
    call = Call(name="credit", args={"account_id": "AC-881", "amount": 75})
    result = Evidence(id="o1", text="Noted.", origin="tool", status=status, call=call)
    assert wrong("That is $75 for AC-881.", result) == missing


def test_the_day_of_a_memory_is_evidence(wrong):
    note = Evidence(id="m1", text="We moved.", at=datetime(2031, 2, 17, tzinfo=UTC))
    assert wrong("You moved on February 17, 2031.", note) == []
