import pytest

from hindgate.core.sensitive import kinds, redacted

SENSITIVE = [
    ("card", "Pay with {}.", "4111111111111111"),
    ("card", "card: {}", "5555-5555-5555-4444"),
    ("card", "Amex {}, thanks", "3782 822463 10005"),
    ("card", "Use {} 12/28", "4111 1111 1111 1111"),
    ("card", "Use {} 1228", "4111111111111111"),
    ("card", "Refund order 1234 {}", "4111111111111111"),
    ("card", "Use {}", "4111\u00a01111\u00a01111\u00a01111"),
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
