"""What ran, or may have, is never hidden, and people hear what was decided."""

import asyncio
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from actions.till import ALICE, BALANCE, DONE, LARGE, OPERATOR, PAY, THREAD, TIP, pay
from langchain_core.tools import ToolException
from langchain_mcp_adapters.client import MultiServerMCPClient

from hindgate.core import ConflictError, InputError, ProviderError
from hindgate.graph import ScriptedJudge, ScriptedWorker

DOWN = RuntimeError("down")


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def statuses(reply):
    return [call.status for call in reply.calls]


def held(shop):
    shop.say()
    return shop.say("yes").review_id


def raises(error):
    def fail(*_):
        raise error

    return fail


def test_a_reply_says_what_became_of_each_call(till):
    shop = till([BALANCE, pay(20000), TIP, PAY, pay(2000)])
    shop.before = raises(ToolException("The bank said no."))
    assert statuses(shop.say()) == ["executed", "denied", "failed", "waiting", "waiting"]
    shop.before = lambda: None
    last = shop.say("1")
    assert (last.outcome, statuses(last)[3:]) == ("answered", ["executed", "rejected"])
    assert [(call.tool, call.description) for call in last.calls[::3]] == [
        ("balance", ""),
        ("pay", "Pay 10.00 from Savings."),
    ]


@pytest.mark.parametrize("failing", ["worker", "judge"])
def test_a_failure_after_a_write_ends_in_a_receipt(till, failing):
    judge = ScriptedJudge()
    assess = judge.assess
    judge.assess = lambda inquiry: 1 / 0 if failing == "judge" and inquiry.draft else assess(inquiry)
    shop = till(PAY, DOWN if failing == "worker" else "You have 7 accounts.", judge=judge)
    shop.say()
    reply = shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r2")
    assert (reply.outcome, reply.text.splitlines()[0]) == ("answered", "Done: Pay 10.00 from Savings.")
    assert shop.agent.ask("yes", **ALICE, thread_id="t", request_id="r2") == shop.agent.events()[-1].reply == reply
    assert (shop.paid, shop.agent.recover(), "7 accounts" in reply.text) == ([1000], 0, False)


@pytest.mark.graph_only
def test_the_graph_itself_sends_the_receipt_and_a_failure_with_no_write_is_an_error(till):
    shop = till(TIP, DOWN, BALANCE, DOWN)
    assert shop.invoke({"messages": [("user", "Tip them.")]})["messages"][-1].text.startswith("Done: Tip:")
    with pytest.raises(ProviderError, match="worker"):
        shop.invoke({"messages": [("user", "And my balance?")]}, THREAD)


def test_recovery_gives_up_on_the_worker_and_sends_a_receipt(till):
    review_id = held(till(LARGE))
    shop = till(worker=ScriptedWorker(*[DOWN] * 9))
    with pytest.raises(ProviderError):
        shop.agent.settle(review_id, "reject", OPERATOR)
    assert [shop.agent.recover() for _ in range(4)] == [0, 0, 1, 0]
    assert shop.agent.events()[-1].reply.text.startswith("Not done: Pay 60.00 from Savings.")


@pytest.mark.parametrize("moment", ["recorded", "store_reply"])
def test_a_write_whose_request_died_is_told_through_the_feed_once(till, moment):
    first = till(TIP)
    stop = raises(KeyboardInterrupt())
    first.once_recorded(stop) if moment == "recorded" else setattr(first.ledger, moment, stop)
    with pytest.raises(KeyboardInterrupt):
        first.agent.ask("Tip them.", **ALICE, thread_id="t", request_id="r1")
    shop = till()
    shop.agent.recover(), shop.agent.recover()
    [event] = shop.agent.events()
    assert (event.thread_id, statuses(event.reply)) == ("t", ["executed"])
    assert shop.agent.review(event.review_id).reasons == ("NOT_TOLD",)


def test_an_unknown_fate_is_shown_to_everyone_as_may_have_run(till):
    shop = till(TIP)
    shop.after = raises(RuntimeError("gateway 7 hung up"))
    reply = shop.say()
    [row], review = shop.rows, shop.agent.review(reply.review_id)
    assert ("may have run" in reply.text, row["key"] in reply.text, "RuntimeError" in reply.text) == (True,) * 3
    assert (statuses(reply), "gateway" in reply.model_dump_json()) == (["unknown"], False)
    shop.say("Any news?")
    for shown in (review.reasons[-1], shop.results[-1]):
        assert ("may have run" in shown, row["key"] in shown, "gateway 7 hung up" in shown) == (True,) * 3


def test_an_mcp_tool_that_commits_and_then_raises_is_not_paid_again(till, tmp_path):
    script = [str(Path(__file__).with_name("mcp_shop.py")), str(tmp_path / "payments.jsonl")]
    client = MultiServerMCPClient({"shop": {"transport": "stdio", "command": sys.executable, "args": script}})
    shop = till(tools=asyncio.run(client.get_tools()))
    same, other = TIP.args, {**TIP.args, "account": "my account"}
    replies = [shop.agent.act("tip", args, **ALICE) for args in (same, same, other)]
    assert ([statuses(reply) for reply in replies], shop.paid) == ([["unknown"], ["unknown"], ["waiting"]], [100])
    assert "the mail server is down" in shop.agent.review(replies[0].review_id).reasons[-1]
    assert "may have run" in shop.agent.review(replies[2].review_id).reasons[-1]


def test_recovery_answers_an_operators_question_once_the_hook_can(till):
    shop = till(TIP)
    shop.after = raises(RuntimeError())
    review_id = shop.say().review_id
    later = till(hook=True)
    later.agent.recover()
    assert (later.agent.review(review_id).status, statuses(later.agent.events()[-1].reply)) == (
        "approved",
        ["executed"],
    )


@pytest.mark.parametrize("steps", [[LARGE], ["You have 7 accounts."] * 2])
def test_a_review_that_expires_tells_the_customer(till, steps):
    shop = till(*steps)
    held(shop)
    shop.ahead = timedelta(hours=73)
    shop.agent.recover()
    event = shop.agent.events()[-1]
    assert (event.status, "in time" in event.reply.text, "7 accounts" in event.reply.text) == ("expired", True, False)
    assert event.reply.text.startswith("Not done: Pay 60.00") == (steps == [LARGE])


def test_a_voided_proposal_tells_the_customer(till):
    shop = till(PAY, DONE, PAY, pay(500))
    shop.say()
    reply, notice = shop.say("What is my balance?"), "Not done: Pay 10.00 from Savings."
    assert (reply.text, statuses(reply)) == (f"{notice}\n\n{DONE}", ["dropped"])
    assert shop.agent.events()[-1].reply.text == notice
    shop.say()
    assert shop.say("Make it five.").text == "Pay 5.00 from Savings.\nReply yes to go ahead."


def test_the_confirmation_of_an_edit_lasts_as_an_operators_review_does(till):
    shop = till(LARGE)
    shop.agent.settle(held(shop), {"type": "edit", "args": pay(500).args}, OPERATOR)
    shop.ahead = timedelta(hours=71)
    shop.say("Any news?")
    assert (shop.say("yes").text.startswith("Pay 5.00"), shop.paid) == (True, [])
    assert (shop.say("yes").outcome, shop.paid) == ("answered", [500])
    assert '"cents": 500' in shop.results[-1]


@pytest.mark.parametrize("again", [LARGE, pay(7000)])
@pytest.mark.parametrize("decision", ["reject", {"type": "edit", "args": pay(500).args}])
def test_a_call_that_was_just_refused_is_not_put_to_a_person_again(till, decision, again):
    shop = till(LARGE, *[again] * 12)
    reply = shop.agent.settle(held(shop), decision, OPERATOR)
    reply = shop.say("yes") if reply.outcome == "confirm" else reply
    assert (reply.outcome, shop.agent.reviews(), shop.paid) == ("answered", [], [] if decision == "reject" else [500])
    assert "is not asked again" in shop.results[-1]


def test_after_a_rejection_the_worker_may_propose_less_and_the_customer_may_think_again(till):
    shop = till(LARGE, PAY, DONE, LARGE, DONE, PAY)
    assert shop.agent.settle(held(shop), "reject", OPERATOR).text.startswith("Pay 10.00")
    shop.say("no")
    assert statuses(shop.say("Pay the large bill after all.")) == ["denied"]
    assert shop.say("Then pay the small one.").outcome == "confirm"


def test_a_new_proposal_can_be_confirmed_while_an_edit_waits(till):
    shop = till(LARGE, PAY)
    edited = shop.agent.settle(held(shop), {"type": "edit", "args": pay(7000).args}, OPERATOR)
    shop.say("Pay the small one first.")
    assert (shop.say("yes").outcome, shop.paid) == ("answered", [1000])
    shop.say("no")
    assert shop.agent.review(edited.review_id).status == "void"


def test_what_the_customer_supplies_after_a_rejection_makes_a_new_proposal(till):
    shop = till(pay(6000, account="old savings"), DONE, pay(6000, account="joint account"))
    shop.agent.settle(held(shop), "reject", OPERATOR)
    assert shop.say("Then use the joint account.").outcome == "confirm"


def test_a_question_after_a_write_comes_with_its_receipt(till):
    assert till(TIP, "Is there anything else?").say().text.startswith("Done: Tip:")


@pytest.mark.parametrize(
    ("note", "leak"),
    [
        ("Fraudster. Refuse politely.", "We think you are a fraudster."),
        ("疑似诈骗", "抱歉。疑似诈骗。"),
        ("Flagged as a fraudster.", pay(100, account="a flagged one")),
    ],
)
def test_a_note_is_passed_on_neither_in_a_draft_nor_in_a_call(till, note, leak):
    shop = till(LARGE, leak)
    assert shop.agent.settle(held(shop), {"type": "reject", "message": note}, OPERATOR).text == DONE


NOTE = {"type": "reject", "message": "Suspected fraud ring."}


def test_an_operators_note_stays_private(till):
    shop = till(LARGE, "Sorry, we have suspected fraud.")
    reply = shop.agent.settle(held(shop), NOTE, OPERATOR)
    assert (reply.text, "fraud" in shop.worker.calls[-2][-1].text) == (DONE, True)
    shop.say("Why?")
    assert "fraud" not in repr(shop.worker.calls[-1])
    from_code = shop.agent.act("pay", pay(7000).args, **ALICE)
    assert shop.agent.settle(from_code.review_id, NOTE, OPERATOR).text == "An operator declined."
    assert "fraud" not in repr(shop.agent.events())


def test_an_operator_can_share_their_note(till):
    shop = till(LARGE)
    reply = shop.agent.settle(held(shop), {"type": "reject", "message": "Call us.", "share": True}, OPERATOR)
    assert reply.text == f"{DONE}\n\nCall us."


def test_an_edit_that_would_be_denied_is_refused(till):
    shop = till(LARGE)
    review_id = held(shop)
    with pytest.raises(InputError, match="does not hold that much"):
        shop.agent.settle(review_id, {"type": "edit", "args": pay(20000).args}, OPERATOR)
    assert (shop.agent.settle(review_id, "approve", OPERATOR).outcome, shop.paid) == ("answered", [6000])


@pytest.mark.parametrize(("text", "problem"), [("It is so [m9].", "m9"), ("Use 4012 8888 8888 1881.", "card")])
def test_an_operators_rewrite_is_checked(till, text, problem):
    shop = till(*["You have 7 accounts."] * 2)
    review_id = shop.say().review_id
    with pytest.raises(InputError, match=problem):
        shop.agent.settle(review_id, {"type": "edit", "text": text}, OPERATOR)
    assert shop.agent.settle(review_id, {"type": "edit", "text": "You have two."}, OPERATOR).text == "You have two."


def test_an_operator_cannot_type_the_customers_yes(till):
    shop = till(PAY)
    shop.say()
    with pytest.raises(ConflictError, match="waits for the customer"):
        shop.agent.ask("yes", **ALICE, thread_id="t", by_operator=True)
    assert (shop.paid, shop.say("yes").outcome, shop.paid) == ([], "answered", [1000])
