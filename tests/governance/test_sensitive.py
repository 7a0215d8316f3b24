import json
import re

import pytest
from actions.till import LARGE, OPERATOR, Till
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from stdnum import luhn

from hindgate.core import Call
from hindgate.core.sensitive import kinds, redacted

SENSITIVE = [
    ("card", "Pay with {}.", "4111111111111111"),
    ("card", "card: {}", "5555-5555-5555-4444"),
    ("card", "Amex {}, thanks", "3782 822463 10005"),
    ("card", "Use {} 12/28", "4111 1111 1111 1111"),
    ("card", "Use {} 1228", "4111111111111111"),
    ("card", "Refund order 1234 {}", "4111111111111111"),
    ("card", "Use {}", "4111\u00a01111\u00a01111\u00a01111"),
    ("card", "The Visa on that booking was {}", "4012888888881881"),
    ("card", "Card for the invoice: {}", "4012888888881881"),
    ("card", "My Monzo number is {}", "4012 8888 8888 1881"),
    ("card", "My new number is {}", "4012888888881881"),
    ("card", "Cancel my order. {}", "4012888888881881"),
    ("card", "Order {} cvv 737", "4012888888881881"),
    ("card", "{} 0929 737", "4012 8888 8888 1881"),
    ("card", "09/2029 {}", "4012 8888 8888 1881"),
    ("card", "{0} {0}", "4012 8888 8888 1881"),
    ("card", "7,{},09/29", "4012888888881881"),
    ("card", "CC-{}", "4012888888881881"),
    ("card", "card_{}", "4012888888881881"),
    ("card", "card{}", "4012888888881881"),
    ("card", "Maestro {}", "501800000009"),
    ("card", "card: {}", "4012, 8888, 8888, 1881"),
    ("card", "Use {}", "40\u200b12 8888 88\u200b88 1881"),
    ("card", "https://shop.example/pay?x=a%20{}&y=1", "4012%208888%208888%201881"),
    ("card", r'{{"payment_id": "a\n{}"}}', r"4012\u00a08888\n8888\\n1881"),
    ("card", "Take this for the booking: {}", "4012 8888 8888 1881"),
    ("nino", "NI no. {}", "JG103759A"),
    ("ssn", "You need my SSN? {}", "536904399"),
    ("ssn", "ssn#{}", "536-90-4399"),
    ("ssn", "The SSN on the claim is {}", "536-90-4399"),
    ("ssn", "Tax ID: {}", "536-90-4399"),
    ("ssn", "{} is my SSN", "536 90 4399"),
    ("nino", "my ni number is {}", "ab123456c"),
    ("nino", "It is {}", "JG103759A"),
    ("ssn", "It is {}.", "536-90-4399"),
    ("ssn", "My social security number is {}", "536904399"),
    ("nino", "NI number {}", "AB 12 34 56 C"),
    ("secret", "key={}", "sk-" + "a1" * 16),
    ("secret", "use {} now", "AKIA" + "A1" * 8),
    ("secret", "token {}", "ghp_" + "a1" * 18),
]
LOOK_ALIKES = [
    "Order #W2378156 ships with tracking id 843053632392.",
    "Order 4111111111111111 has shipped.",
    "Your tracking number is 4111 1111 1111 1111.",
    "USPS 9400 4111 1111 1111 1111 22",
    "UPS 1Z999AA10123456784",
    "Amazon order 112-1234567-1234567",
    "Invoice no. 536-90-4399",
    "4111111111111112 fails its checksum",
    "Call 415-555-0132 on 2026-03-14 about 536904399",
    "the task-management-and-planning-tool-2 and credit_card_9513926",
    "My card was charged for order 4012888888881881",
    "I paid by card and the ticket number is 4012 8888 8888 1881",
    "4012888888881881 is my booking reference",
    "Orders 4012888888881881, 4111111111111111 and 5555555555554444",
    "The case ID for your complaint is 4012888888881881",
    "The code is JG103759A",
    "Membership no. 4012888888881881",
    "订单号是4012888888881881",
    "The card's fee is 0.4012888888881881 or 40.12888888881881",
    "GB29 NWBK 4012 8888 8888 1881",
    "4012 8888 8888 1881 7702 31",
    "card 1718035200002",
    "Ring +4222222222222, IMEI 490154203237518",
    "40 1 28 8 88 88 8 18 81",
    "cc4012888888881881ab03f9e1d2c4b5a6 40128888-8888-1881-a1b2-0c9d8e7f6a5b",
    "Locker code JG103759A, permit #536-90-4399, PO-536-90-4399",
    r"{\"card\": \"visa\", \"caseId\": \"4012888888881881\"}",
    {"order": {"id": 4012888888881881}, "traceId": "4012888888881881", "score": 0.4012888888881881},
    {"tracking_id": ["4111111111111111"], "item_ids": ["4111111111111111"]},
]


@pytest.mark.parametrize(("kind", "sentence", "value"), SENSITIVE)
def test_a_sensitive_value_is_named_and_replaced(kind, sentence, value):
    hidden = redacted(sentence.format(value))
    assert hidden == sentence.format(f"<redacted {kind}>")
    assert kinds(sentence.format(value)) == kinds(hidden) == [kind]


@pytest.mark.parametrize("value", LOOK_ALIKES)
def test_order_and_tracking_ids_are_no_alarm(value):
    assert (kinds(value), redacted(value)) == ([], value)


def test_values_are_found_in_numbers_keys_and_nested_arguments():
    found = redacted({"pay": [{"with": 4111111111111111}], "ssn": "536904399", "536-90-4399": True})
    assert found == {"pay": [{"with": "<redacted card>"}], "ssn": "<redacted ssn>", "<redacted ssn>": True}


def test_a_parent_key_that_names_nothing_is_no_label():
    assert kinds({"args": {"number": 4012888888881881}}) == kinds({"a": 4012888888881881.0}) == ["card"]


ISSUERS = [("4", 16), ("4", 19), ("53", 16), ("2221", 16), ("37", 15), ("6011", 16), ("36", 14), ("3530", 16)]
ISSUERS += [("62", 17), ("62", 19), ("6759", 18), ("2200", 16), ("508", 16), ("636368", 16), ("9792", 16), ("5061", 19)]
GAPS = ["", " ", "   ", "\xa0", "\u2009", "-", " \u2013 ", ".", "/", "_", "\n", "\r\n", "\u200b"]
FRAMES = ["{}", "Try {}, please.", "card#{}", "请用{}付款", "ใช้{}ครับ", "{} 09/29 737", "https://a.example/?q={}&b=2"]


@st.composite
def written_cards(draw):
    prefix, length = draw(st.sampled_from(ISSUERS))
    body = prefix + draw(st.text("0123456789", min_size=18, max_size=18))[: length - len(prefix) - 1]
    zero = ord(draw(st.sampled_from("0\uff10\u0660\u0966\u0e50")))
    digits = "".join(chr(zero + int(digit)) for digit in body + luhn.calc_check_digit(body))
    size = draw(st.sampled_from([1, 2, 3, 4, 5, 8] if length > 14 else [4]))
    return draw(st.sampled_from(GAPS)).join(digits[at : at + size] for at in range(0, length, size))


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(written_cards(), st.sampled_from(FRAMES), st.booleans())
def test_a_card_is_found_however_it_is_written(card, frame, as_json):
    hidden = json.loads(redacted(json.dumps(frame.format(card)))) if as_json else redacted(frame.format(card))
    assert hidden.startswith(frame.partition("{}")[0] + "<redacted card>")
    assert sum(map(str.isdigit, hidden)) <= sum(map(str.isdigit, frame))


# Groups of the card below, unless they are only part of a random id, digest or score.
CARD_PIECE = re.compile(r"(?<![\da-f.-])(?:4012|8888|1881)+(?![\da-f-])")


@pytest.mark.parametrize("gap", ["", " ", ".", "\n"])
def test_a_card_in_a_message_an_argument_a_record_or_a_note_is_not_logged(tmp_path, gap):
    said = f"Use {gap.join(['4012', '8888', '8888', '1881'])}."
    till = Till(tmp_path, f"sqlite:///{tmp_path}/ledger.db", Call(name="balance", args={"account": said}), LARGE)
    till.account["name"] = said
    till.say(said)
    till.agent.settle(till.agent.reviews()[0].id, {"type": "reject", "message": said}, OPERATOR)
    logged = list(till.ledger.audit.entries(with_payloads=True))
    till.close()
    (note,) = [each.payload["settlement"]["message"] for each in logged if each.entry.kind == "human"]
    assert note == "Use <redacted card>."
    assert not CARD_PIECE.search(repr([each.payload for each in logged]))


@pytest.mark.parametrize("gap", [" ", ". ", "\n"])
def test_no_piece_of_a_card_that_a_draft_repeats_is_logged(tmp_path, gap):
    draft = f"Your card is {gap.join(['4012', '8888', '8888', '1881'])}."
    till = Till(tmp_path, f"sqlite:///{tmp_path}/ledger.db", draft, draft)
    held = till.say("Which card do I use?")
    till.agent.settle(held.review_id, "reject", OPERATOR)
    logged = [each.payload for each in till.ledger.audit.entries(with_payloads=True)]
    till.close()
    assert not CARD_PIECE.search(repr(logged))
