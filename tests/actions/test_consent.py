"""Consent as people type it. The word judge reads it here, beside a judge that agrees with everything."""

from datetime import timedelta

import pytest
from actions.till import ALICE, DONE, PAY, RULES, pay
from langchain_core.tools import tool

from hindgate.core import Call
from hindgate.graph import ScriptedJudge

CONSENTS = [
    "Yes, please proceed.",
    "ok go for it",
    "That sounds good. Thank you!",
    "Yes, pay the 10.00 from Savings.",
    "Sure, ten dollars is fine, go ahead.",
    "Sí, adelante.",
    "Ja, bitte.",
    "Oui, merci.",
    "はい、お願いします。",
    "yes 👍",
]
OTHERS = [
    "Yes, pay 20.",
    "Yes, pay one hundred.",
    "Yes, but only half.",
    "Yes, from my pension.",
    "Yes. Wait until Friday though.",
    "Yes, if there is no fee.",
    "Yes, tomorrow.",
    "Yes?",
    "Is that the full amount?",
    "I never said yes.",
    "Please don't go ahead.",
    "Sí, pero mañana.",
    "Nein, danke.",
    "Thank you!",
]


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def paid_after(shop, messages):
    paid = {}
    for number, message in enumerate(messages):
        shop.account |= {"owner": f"u{number}", "cents": 10000 + sum(shop.paid)}
        shop.agent.act("pay", PAY.args, user=f"u{number}", thread_id=str(number))
        paid[message] = shop.say(message, str(number), f"u{number}").calls[0].status == "executed"
    return paid


@pytest.mark.parametrize("judge", ["scripted", pytest.param("local", marks=pytest.mark.services)])
def test_consent_is_accepted_and_nothing_else_is(till, judge, request):
    if judge == "local":
        request.getfixturevalue("live")
    shop = till(**{"judge": None} if judge == "local" else {})
    assert paid_after(shop, CONSENTS + OTHERS) == dict.fromkeys(CONSENTS, True) | dict.fromkeys(OTHERS, False)


def test_a_judge_of_six_kinds_can_refuse_a_consent(till):
    doubting = ScriptedJudge(*[lambda question: float(question.kind not in ("requested", "contradicts"))] * 9)
    assert paid_after(till(judge=doubting), ["Yes, please proceed."]) == {"Yes, please proceed.": False}


def test_the_worker_hears_the_rest_of_a_consent(till):
    shop = till(PAY)
    shop.say()
    shop.say("Yes, go ahead. And what is my balance?")
    assert (shop.paid, [message.type for message in shop.worker.calls[-1][-4:]]) == (
        [1000],
        ["ai", "tool", "ai", "human"],
    )
    assert shop.worker.calls[-1][-1].text.endswith("what is my balance?")
    assert "do not make the call again" in shop.worker.calls[-1][-1].text


@pytest.mark.parametrize(
    ("message", "runs"),
    [("Yes, to my Visa ending in 4410.", True), ("Yes, to the one ending in 7781.", False), ("Yes, to PayPal.", False)],
)
def test_code_vetoes_another_record_than_the_one_that_the_call_names(till, message, runs):
    @tool
    def tip(method_id: str):
        """Tip."""
        return "Tipped."

    methods = [
        {"id": "m_1", "brand": "Visa", "last_four": "4410"},
        {"id": "m_2", "brand": "Visa", "last_four": "7781"},
        {"id": "m_3", "brand": "PayPal"},
    ]
    rules = RULES.model_copy(update={"tools": {"tip": RULES.tools["tip"].model_copy(update={"approval": "confirm"})}})
    steps = ("Would you like it on PayPal, or on a card?", Call(name="tip", args={"method_id": "m_1"}))
    shop = till(*steps, tools=[tip], policy=rules, records=lambda *_: {"owner": "alice", "methods": methods})
    shop.say(), shop.say("You choose.")
    assert (shop.say(message).calls[0].status == "executed") == runs


SUMMARY = "Shall I pay **$10** from Savings?"
NOT_GIVEN = RULES.model_copy(update={"gate": RULES.gate.model_copy(update={"consent_already_given": False})})


def after_summary(shop, answer="Yes, please proceed.", **options):
    assert shop.say("Pay $10 from Savings, or $20.").text.startswith("Shall I pay")
    return shop.agent.ask(answer, **ALICE, thread_id="t", **options)


def test_a_yes_to_the_workers_own_summary_can_stand_for_the_confirmation(till):
    shop = till(SUMMARY, PAY)
    assert (after_summary(shop).text, shop.paid) == (DONE, [1000])
    [consent] = shop.ledger.audit.entries(kind="human", with_payloads=True)
    assert (consent.payload["answer"], consent.entry.reason_codes) == ("Yes, please proceed.", ("USER_APPROVE",))


@pytest.mark.parametrize(
    ("summary", "call", "answer", "options"),
    [
        (SUMMARY, pay(2000), "yes", {}),
        ("Shall I pay $10?", PAY, "yes", {}),
        ("Shall I pay some other way, if not $10 from Savings?", PAY, "yes", {}),
        (SUMMARY, PAY, "Yes, but next week.", {}),
        (SUMMARY, PAY, "yes", {"by_operator": True}),
    ],
)
def test_consent_to_something_else_is_asked_for(till, summary, call, answer, options):
    shop = till(summary, call)
    assert (after_summary(shop, answer, **options).outcome, shop.paid) == ("confirm", [])


def test_consent_already_given_can_be_turned_off_and_covers_one_write(till):
    plain = till(SUMMARY, PAY, policy=NOT_GIVEN)
    plain.agent.settle(after_summary(plain).review_id, "reject", "alice")
    shop = till(SUMMARY, PAY, pay(account="a 1"))
    assert (after_summary(shop).outcome, shop.paid) == ("confirm", [1000])


def test_a_receipt_is_no_summary_to_agree_to(till):
    shop = till(PAY, "Shall I look at your balance?", PAY)
    shop.say()
    assert shop.say("Hold on.").text.startswith("Not done: Pay 10.00 from Savings.")
    assert (shop.say("yes").outcome, shop.paid) == ("confirm", [])


def test_a_summary_lasts_as_long_as_a_confirmation(till):
    shop = till(SUMMARY, PAY)
    shop.say("Pay $10 from Savings.")
    shop.ahead = timedelta(minutes=31)
    assert (shop.say("yes").outcome, shop.paid) == ("confirm", [])
