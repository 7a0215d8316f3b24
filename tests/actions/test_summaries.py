"""A yes to the agent's own summary, and to a proposal, as a chat judge reads it."""

import json

import pytest
from actions.till import DONE, OPERATOR, PAY, RULES, pay
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from hindgate.core import Call
from hindgate.governance.replay import replayed
from hindgate.graph import ScriptedWorker, load_policy
from hindgate.policies.policy import ActionRule
from support.reviewers import is_about_a_write, is_review, reviewed, sentences_in, write_read

SUMMARY = "Shall I pay **$10** from Savings?"
THREE = "Shall I pay $10, $20 and $30 from Savings?"
GRUDGING = "Ugh. Fine, do it."


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def read(*reply_quotes, answer="do it", shown=0.95, agreed=0.95):
    return json.dumps({"reply_quotes": reply_quotes, "answer_quote": answer, "shown": shown, "agreed": agreed})


class Reader(ScriptedWorker):
    """A chat judge's model that passes every draft and write. Its steps are its readings of consents."""

    def _generate(self, messages, *args, **options):
        if is_review(messages[0].text):
            sentences = sentences_in(messages[-1].text)
            return ScriptedWorker(reviewed(*["talk"] * len(sentences)))._generate(messages)
        if is_about_a_write(messages[0].text):
            return ScriptedWorker(write_read())._generate(messages)
        return super()._generate(messages, *args, **options)


def answered(shop, answer=GRUDGING):
    assert shop.say("Pay my bills: $10, $20 or $30, from Savings.").text.startswith("Shall I pay")
    return shop.say(answer)


def test_a_grudging_yes_to_a_summary_needs_no_second_question(till):
    judge = Reader(read("pay $10 from savings"))
    shop = till(SUMMARY, PAY, judge=judge)
    assert (answered(shop).text, shop.paid) == (DONE, [1000])

    prompt = judge.calls[0][-1].text
    places = [prompt.index(part) for part in ('"name":"Savings"', "Pay my bills", SUMMARY, GRUDGING, '"cents":1000}')]
    assert places == sorted(places)
    entries = list(shop.ledger.audit.entries(with_payloads=True))
    assert [each.payload["answer"] for each in entries if each.entry.kind == "human"] == [GRUDGING]
    assert "changed" not in [each.result for each in replayed(entries, lambda entry: RULES)]


@pytest.mark.graph_only
@pytest.mark.parametrize(
    "replies",
    [
        [read("pay $10", shown=0.5)],
        [read("pay $10", agreed=0.5)],
        [read("pay $10", "to the gas company")],
        [read("pay $10", answer="yes please")],
        [read("pay $10", answer="")],
        [read()],
        ["Yes.", "Yes!"],
    ],
)
def test_the_customer_is_asked_unless_the_judge_is_sure_and_quotes_both(till, replies):
    shop = till(SUMMARY, PAY, judge=Reader(*replies))
    assert (answered(shop).outcome, shop.paid) == ("confirm", [])


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("summary", "call", "answer"),
    [
        (SUMMARY, pay(2000), GRUDGING),
        ("Shall I pay your bill from Savings?", PAY, GRUDGING),
        (SUMMARY, PAY, "Fine, do it, with $25."),
        (SUMMARY, PAY, "Fine, do it, €10."),
        (SUMMARY, PAY, "no"),
    ],
)
def test_a_value_that_differs_is_never_put_to_the_judge(till, summary, call, answer):
    judge = Reader(read("pay"))
    shop = till(summary, call, judge=judge)
    assert (answered(shop, answer).outcome, shop.paid, judge.calls) == ("confirm", [], [])


@pytest.mark.parametrize("in_one_message", [True, False])
def test_each_write_of_a_summary_counts_on_its_own_merits(till, in_one_message):
    calls = [pay(1000), pay(2000), pay(3000)]
    judge = Reader(*[read("pay", answer="first two", agreed=agreed) for agreed in (1, 1, 0)])
    shop = till(THREE, *([calls] if in_one_message else calls), judge=judge)
    reply = answered(shop, "Only the first two.")
    assert (reply.outcome, shop.paid) == ("confirm", [1000, 2000])
    assert judge.calls[2][-1].text.count("\npay(") == 3  # the two that are covered, and this one


@pytest.mark.graph_only
def test_a_yes_beside_part_of_the_summary_does_not_count(till):
    summary = "Shall I pay these?\n- The gas bill of $10, from Savings.\n- The water bill of $20, from Savings."
    shop = till(summary, PAY, judge=Reader(read("gas bill")))
    reply = answered(shop, "> - The water bill of $20, from Savings.\nFine, do it.")
    assert (reply.outcome, shop.paid) == ("confirm", [])


def test_one_yes_pays_once(till):
    @tool("pay")
    def pay_with_note(account: str, cents: int, note: str = ""):
        """Move money."""
        paid.append(cents)
        return "Paid."

    paid = []
    policy = RULES.model_copy(update={"tools": RULES.tools | {"pay": type(RULES.tools["pay"])()}})
    judge = Reader(*[read("pay")] * 3)
    shop = till(SUMMARY, PAY, pay(note="once more"), judge=judge, tools=[pay_with_note], policy=policy)
    assert (answered(shop).outcome, paid) == ("confirm", [1000])


def test_a_no_to_one_write_ends_the_yes_to_the_summary(till):
    shop = till(THREE, pay(1000), pay(2000), judge=Reader(read("pay", shown=0), read("pay")))
    answered(shop)
    assert (shop.say("no").outcome, shop.paid) == ("confirm", [])


@pytest.mark.parametrize("customer_writes", [False, True])
def test_the_yes_outlasts_an_operators_review_unless_the_customer_writes_meanwhile(till, customer_writes):
    shop = till("Shall I pay $60 and $10 from Savings?", [pay(6000), PAY])
    review_id = answered(shop, "yes").review_id
    if customer_writes:
        shop.say("Thanks")
    reply = shop.agent.settle(review_id, {"type": "approve", "seen": 1}, OPERATOR)
    assert (reply.outcome, shop.paid) == (("confirm", [6000]) if customer_writes else ("answered", [6000, 1000]))


@pytest.mark.graph_only
def test_the_yes_does_not_stand_in_for_a_proposal_whose_record_has_changed(till):
    shop = till(THREE, [PAY, pay(2000)], judge=Reader(read("pay"), read("pay", shown=0), read("pay")))
    answered(shop)
    shop.account["version"] = 2
    assert (shop.say("yes").outcome, shop.paid) == ("confirm", [1000])


def test_when_one_write_of_a_summary_fails_the_customer_is_told_and_asked_about_the_rest(till):
    shop = till(THREE, [PAY, pay(2000)])
    shop.returns = "Error 402: card declined"
    lines = answered(shop, "yes").text.splitlines()
    assert (lines[:2], shop.paid) == (["Not done: Pay 10.00 from Savings.", "Pay 20.00 from Savings."], [1000])


@pytest.mark.graph_only
@pytest.mark.parametrize("agreed", [0, 1])
def test_the_audit_log_has_the_tokens_of_the_reading(till, agreed):
    usage = {"input_tokens": 70, "output_tokens": 7, "total_tokens": 77}
    shop = till(SUMMARY, PAY, judge=Reader(AIMessage(read("pay", agreed=agreed), usage_metadata=usage)))
    answered(shop)
    entries = shop.ledger.audit.entries(with_payloads=True)
    assert [each.payload["decision"]["tokens"] for each in entries if each.entry.kind == "action"] == [77]


@pytest.mark.graph_only
def test_a_rules_reason_to_confirm_is_still_asked(till):
    rule = ActionRule(name="fee", tools=("pay",), require="false", otherwise="confirm", message="There is a fee.")
    policy = RULES.model_copy(update={"action_rules": (*RULES.action_rules, rule)})
    shop = till(SUMMARY, PAY, judge=Reader(read("pay")), policy=policy)
    assert "There is a fee." in answered(shop).text


@pytest.mark.graph_only
def test_a_yes_that_is_sent_again_pays_once_and_gets_the_whole_reply(till):
    shop = till(THREE, pay(1000), pay(2000), DONE, pay(1000), pay(2000), judge=Reader(*[read("pay")] * 4))
    shop.say("Pay my bills: $10, $20 or $30, from Savings.")
    first, second = (shop.agent.ask(GRUDGING, user="alice", thread_id="t", request_id="r") for _ in range(2))
    assert (second.calls, shop.paid) == (first.calls, [1000, 2000])


PROFILE = {
    "cards": [{"id": "card_77001", "last_four": "1234"}, {"id": "card_77002", "last_four": "9876"}],
    "items": [{"item_id": "K-5501", "name": "blue kettle"}, {"item_id": "K-5502", "name": "toaster"}],
}


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("summary", "quote", "runs"),
    [
        ("¿Devuelvo el hervidor azul a su Visa? Tarda 5 días.", "el hervidor azul", True),
        ("Shall I return the blue kettle to your Visa ending 1234?", "the blue kettle", True),
        ("Shall I return the blue kettle to your Visa ending 9876?", "the blue kettle", False),
        ("Shall I return K-5502 to your Visa?", "return", False),
        ("Shall I return the blue kettle on March 4?", "return", False),
        ("Shall I return K-5501 and K-5502 on March 3?", "return K-5501", True),
        ("I will keep K-5501. Shall I return K-5502?", "return K-5502", False),
    ],
)
def test_words_may_stand_for_ids_but_no_other_id_or_date_may(till, tmp_path, summary, quote, runs):
    @tool
    def send_back(item_id: str, card_id: str, day: str):
        """Return an item."""
        return "Returned."

    (tmp_path / "returns.toml").write_text("[tools.send_back]")
    call = Call(name="send_back", args={"item_id": "K-5501", "card_id": "card_77001", "day": "2031-03-03"})
    options = {"tools": [send_back], "policy": load_policy(tmp_path / "returns.toml"), "records": lambda *_: PROFILE}
    shop = till(call, judge=Reader(read(quote)), **options)
    messages = [("user", "I have a return, for 2031-03-03."), ("assistant", summary), ("user", GRUDGING)]
    state = shop.invoke({"messages": messages})
    assert (state["outcome"] != "confirm") is runs


@pytest.mark.graph_only
@pytest.mark.parametrize(
    "summary",
    [
        "You had $10 in Savings. Would you like a statement?",
        "You can pay $10 from Savings. Would you like a statement?",
        "Shall I pay $10 or $20 from Savings?",
        "You can pay $10 from Savings.",
    ],
)
def test_with_a_narrow_judge_the_summary_must_name_the_action_and_ask_for_it_alone(till, summary):
    shop = till(PAY)
    shop.invoke({"messages": [("user", "Help me."), ("assistant", summary), ("user", "yes")]})
    assert shop.paid == []


@pytest.mark.graph_only
@pytest.mark.parametrize(("answer", "paid"), [("Yes, go ahead.", [1000, 2000]), ("Yes, the top one.", [])])
def test_with_a_narrow_judge_only_a_bare_yes_counts(till, answer, paid):
    shop = till("Shall I pay $10 and $20 from Savings?", pay(1000), pay(2000))
    answered(shop, answer)
    assert shop.paid == paid


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("answer", "paid"),
    [
        (GRUDGING, [1000]),
        ("Ok I see, whatever, I have been with you for 12 years so I trust you.", [1000]),
        ("Ugh. Fine, do it, but 12.", []),
    ],
)
def test_a_chat_judge_reads_a_grudging_or_chatty_answer_to_a_proposal(till, answer, paid):
    shop = till(PAY, judge=Reader('{"q1": 0.95}'))
    shop.say()
    shop.say(answer)
    assert shop.paid == paid
