"""A write is told as done, or as not done, only when its result says so."""

import json

import pytest
from actions.till import OPERATOR, PAY, RULES, TIP
from langchain_core.messages import ToolMessage

from hindgate.adapters.tools.results import text_of
from hindgate.core import Scope
from hindgate.graph import Gate, ScriptedJudge, ScriptedWorker
from support.reviewers import reviewed, write_read


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def statuses(reply):
    return [call.status for call in reply.calls]


def test_a_returned_failure_is_not_done_and_may_be_tried_again(till):
    shop = till(TIP, "Happy to help.", TIP)
    shop.returns = {"status_code": 500}
    assert statuses(shop.say()) == ["failed"]

    shop.returns = None
    assert statuses(shop.say()) == ["executed"]


def test_a_success_beside_an_error_about_its_receipt_is_not_paid_again_unasked(till):
    shop = till(TIP, "Happy to help.", TIP)
    shop.returns = {"status": "succeeded", "error": "The receipt could not be e-mailed"}

    assert statuses(shop.say()) == ["executed"]
    assert (shop.say().outcome, shop.paid) == ("confirm", [100])


def test_an_unclear_result_goes_to_an_operator_who_sees_it(till):
    shop = till(PAY)
    shop.returns = {"status": "pending_approval"}
    shop.say()
    reply = shop.say("yes")

    assert (reply.outcome, statuses(reply), "Done" in reply.text) == ("review", ["unknown"], False)
    assert "pending_approval" in " ".join(shop.agent.review(reply.review_id).reasons)
    assert statuses(shop.agent.settle(reply.review_id, "approve", OPERATOR)) == ["executed"]
    assert shop.paid == [1000]


@pytest.mark.parametrize("last_word, status", [({"status": "paid"}, "executed"), ({"status": "declined"}, "failed")])
def test_a_hook_is_asked_until_its_own_result_is_clear(till, last_word, status):
    answers = [None]
    shop = till(TIP, hook=lambda key: answers[0])
    shop.returns = {"status": "pending"}
    assert statuses(shop.say()) == ["unknown"]

    for answers[0] in (None, {"status": "pending"}):
        shop.agent.recover()
        assert len(shop.agent.reviews()) == 1
    answers[0] = last_word
    shop.agent.recover()
    assert [effect.status for effect in shop.ledger.effects(TIP.hash(Scope(user="alice")))] == [status]
    assert shop.paid == [100]


@pytest.mark.parametrize("chance, status", [(0.97, "executed"), (0.6, "unknown")])
def test_a_chat_judge_may_read_an_unclear_result(till, chance, status):
    judge = ScriptedWorker(write_read(), json.dumps({"q1": chance}), reviewed("talk"))
    shop = till(TIP, judge=judge)
    shop.returns = {"status": "verbucht"}

    assert statuses(shop.say()) == [status]
    assert "verbucht" in judge.calls[1][-1].text


@pytest.mark.parametrize(
    "answer, status", [('{"q1": 0.05}', "unknown"), ('{"q1": 0.7}', "executed"), (OSError(), "executed")]
)
def test_a_chat_judge_can_doubt_a_result_that_claims_no_success(till, answer, status):
    shop = till(TIP, judge=ScriptedWorker(write_read(), answer, reviewed("talk")))
    shop.returns = {"balance": 40, "needed": 100}

    assert statuses(shop.say()) == [status]


def test_a_result_that_says_it_succeeded_costs_no_call(till):
    judge = ScriptedWorker(write_read(), reviewed("talk"))
    shop = till(TIP, judge=judge)
    shop.returns = {"id": "tip_1", "status": "succeeded"}

    assert (statuses(shop.say()), len(judge.calls)) == (["executed"], 2)


def test_a_policy_says_what_a_tools_success_is(till):
    tools = RULES.tools | {"tip": RULES.tools["tip"].model_copy(update={"succeeded": 'result.rv == "00"'})}
    shop = till(TIP, policy=RULES.model_copy(update={"tools": tools}))
    shop.returns = {"rv": "51"}

    assert statuses(shop.say()) == ["failed"]


@pytest.mark.parametrize(
    "result, outcome",
    [('{"id": "re_1", "status": "succeeded"}', "proceed"), ('{"id": "re_1", "status": "pending"}', "review")],
)
def test_history_proves_only_what_a_gated_call_would(result, outcome):
    call = {"id": "c1", "function": {"name": "refund_order", "arguments": '{"order_id": "W1234"}'}}
    messages = [
        {"role": "user", "content": "Refund W1234."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": result},
    ]

    assert Gate(judge=ScriptedJudge()).check(messages=messages, draft="I have refunded it.").outcome == outcome


@pytest.mark.parametrize(
    "text, structured, expected",
    [
        ("Request processed.", {"success": False}, '{"message": "Request processed.", "success": false}'),
        ("Paid.", {"result": "Paid."}, "Paid."),
        ('{\n"fine": 7.25}', {"fine": 7.25}, '{\n"fine": 7.25}'),
    ],
)
def test_structured_content_is_read_beside_its_text_but_not_twice(text, structured, expected):
    assert text_of(ToolMessage(text, tool_call_id="c", artifact={"structured_content": structured})) == expected
