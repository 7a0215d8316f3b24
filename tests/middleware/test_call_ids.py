"""Some providers give two calls of a message one id."""

import asyncio

import pytest
from actions.till import ALICE, DONE, THREAD, pay
from langchain_core.messages import AIMessage

from support.scripts import said


def under_one_id(name, *amounts):
    calls = [{"name": name, "args": pay(cents).args, "id": "same"} for cents in amounts]
    blocks = [{"type": "tool_use", "id": "same", "name": name, "input": call["args"]} for call in calls]
    return AIMessage(blocks, tool_calls=calls)


@pytest.mark.parametrize("asynchronously", [False, True])
def test_each_call_runs_and_has_its_own_result(till, asynchronously):
    shop = till(under_one_id("tip", 1, 2, 3))
    asyncio.run(shop.graph.ainvoke(said(), THREAD, context=ALICE)) if asynchronously else shop.say()
    _, calling, *results = shop.worker.calls[-1]
    ids = [call["id"] for call in calling.tool_calls]
    assert shop.paid == [1, 2, 3]
    assert [block["id"] for block in calling.content] == ids
    assert {each.tool_call_id: each.text for each in results} == dict(
        zip(ids, ["Paid 1.", "Paid 2.", "Paid 3."], strict=True)
    )


def test_each_call_is_decided_by_itself(till):
    shop = till(under_one_id("pay", 1000, 2000))
    assert shop.say().text.splitlines()[:2] == ["1. Pay 10.00 from Savings.", "2. Pay 20.00 from Savings."]
    reply = shop.say("1")
    assert (reply.text, [call.status for call in reply.calls], shop.paid) == (DONE, ["executed", "rejected"], [1000])
