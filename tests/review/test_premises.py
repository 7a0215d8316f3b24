"""Which evidence the local judge's checker is given. Here every line is equally near in meaning."""

import json

import pytest

from hindgate.adapters.judges.local import premises, requested
from hindgate.core import Call, Evidence, Inquiry, Question, Turn


def embed(texts):
    return [[1.0] for _ in texts]


def result(id, tool, content, status="executed"):
    text = content if isinstance(content, str) else json.dumps(content)
    return Evidence(id=id, text=text, origin="tool", status=status, call=Call(name=tool, args={}))


ORDERS = [
    result("o1", "get_order", {"order_id": "K-10234", "status": "cancelled", "gift_wrap": False, "total": 41.5}),
    result("o2", "get_order", {"order_id": "K-20981", "status": "pending", "gift_wrap": True, "insured": False}),
]


def premise(sentence, evidence, kind="supports", context=()):
    return premises.of_conversation(Question(kind=kind, text=sentence, context=context), sentence, evidence, embed)


def test_a_sentence_that_names_a_record_is_not_read_beside_another_records_state():
    text = premise("Order K-10234 is pending.", ORDERS).text
    assert "order status: cancelled" in text and "pending" not in text


def test_a_sentence_that_names_none_is_read_beside_every_records_state():
    assert "order status: pending, cancelled" in premise("One order is pending.", ORDERS).text


@pytest.mark.parametrize("moment", [1950000000, 1950000000000])
def test_a_unix_time_is_read_as_a_date_and_not_left_out_as_an_id(moment):
    permit = result("o1", "get_permit", {"expires_at": moment, "holder": 1950000000})
    assert premise("It expires in October.", [permit]).nearest == "expires at: 2031-10-17"


def test_the_states_that_are_read_are_not_crowded_out_by_codes():
    codes = {"origin": "LIS", "destination": "OPO", "currency": "EUR", "carrier": "TP"}
    booking = result("o1", "get_booking", {"booking_id": "B-77120", **codes, "fare": "flexi"})
    question = Question(kind="contradicts", text="Your booking is a saver one.")
    assert premises.of_states(question, question.text, [booking], embed).text == "booking fare: flexi."


def test_a_state_that_a_later_result_changed_is_left_out():
    shipped = result("o3", "get_order", {"order_id": "K-20981", "status": "shipped"})
    assert "pending" not in premise("It is pending.", [*ORDERS, shipped]).text


@pytest.mark.parametrize(
    ("lookup", "line"),
    [
        (result("o1", "find_user", "Error: no such user", "failed"), "Failed to find user (Error: no such user)"),
        (result("o1", "find_user", []), "Called find user (found nothing)"),
    ],
)
def test_a_lookup_that_gave_nothing_is_read_until_another_succeeds(lookup, line):
    assert line in premise("I could not find you.", [lookup]).text
    assert line not in premise("I could not find you.", [lookup, result("o2", "find_user", {"name": "Ana"})]).text


def test_a_lists_line_is_read_with_its_lead_in():
    assert (
        premise("Size: large", ORDERS, context=("I will change it to:",)).sentence == "I will change it to: Size: large"
    )


def test_only_a_rule_keeps_its_figures_and_a_quotation_always_does():
    fact, rule = (premise("The total is $41.50.", ORDERS, kind) for kind in ("supports", "permits"))
    assert (fact.sentence, rule.sentence) == ("The total is $9.", "The total is $41.50.")
    assert "41.5" in fact.nearest and "41.5" not in fact.text


@pytest.mark.parametrize(
    ("line", "is_copied"),
    [
        ("Status: cancelled", True),
        ("Total paid: $41.50", True),
        ("Status: pending", False),
        ("Status: not cancelled", False),
        ("Gift wrap: no", False),
        ("Refund approved: \u2705", False),
    ],
)
def test_only_a_line_that_copies_its_own_record_is_spared_the_model(line, is_copied):
    question = Question(kind="supports", text=line, context=("Order K-10234",))
    assert premises.is_copied(question, line, ORDERS) == is_copied


@pytest.mark.parametrize("line", ["Return: cancelled", "Baggage: checked"])
def test_another_fields_value_or_a_part_of_one_is_no_copy(line):
    trip = result("o1", "get_trip", {"outbound": "cancelled", "return": "confirmed", "baggage": "not checked"})
    assert not premises.is_copied(Question(kind="supports", text=line), line, [trip])


def test_a_short_rule_with_an_exception_under_it_is_read():
    policy = Evidence(id="s1", origin="instructions", text="- Pets are not allowed.\n  - Guide dogs are exempt.")
    assert "Pets are not allowed" in premise("Pets are welcome.", [policy], "permits").text


def test_a_note_in_json_keeps_its_short_fields():
    note = Evidence(id="m1", text=json.dumps({"status": "shipped", "remark": "Handle with care. " * 20}))
    assert "status: shipped" in premises.of_notes("It has shipped.", [note], embed).text


@pytest.mark.parametrize(
    ("message", "is_another"),
    [("Please cancel #W222.", True), ("Cancel #W111.", False), ("I have a $10 coupon. Cancel the kettle.", False)],
)
def test_only_the_request_itself_can_name_another_target(message, is_another):
    inquiry = Inquiry(stage="action", message=message, questions=())
    assert requested.names_another_target("Cancel order #W111. Refund $41.50.", inquiry) == is_another


def test_a_long_dialogue_keeps_the_request_and_the_answer_to_the_offer():
    chatter = [Turn(role="user", text=f"The weather on day {day} was quite lovely around here.") for day in range(30)]
    dialogue = (
        *chatter,
        Turn(role="user", text="Cancel the kettle."),
        Turn(role="assistant", text="Shall I cancel it?"),
    )
    inquiry = Inquiry(stage="action", message="No.", dialogue=dialogue, questions=())
    text, _ = requested.pair("Cancel the order of a kettle.", inquiry, embed)
    assert text.endswith("Customer: Cancel the kettle. Agent: Shall I cancel it? Customer: No.")
    assert len(text) < 400
