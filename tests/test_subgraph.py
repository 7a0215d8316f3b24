"""The graph and `Agent` inside someone else's graph."""

import asyncio
from dataclasses import dataclass

import pytest
from actions.till import ALICE, APPROVE, DONE, PAY, THREAD, Till
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from hindgate.core import Call, InputError
from hindgate.graph import ScriptedWorker
from support.scripts import ASK, BAD, GOOD, PASS, STOP, Rig, on, said


@dataclass
class Desk:
    user: str
    branch: str = "Leith"


def around(node, saver=True):
    drawn = StateGraph(MessagesState, Desk).add_node("inner", node).add_edge(START, "inner")
    return drawn.compile(InMemorySaver() if saver else None)


@pytest.fixture
def shop(tmp_path):
    return Till(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}", PAY)


@pytest.fixture(params=["invoke", "ainvoke"])
def send(request):
    def send(graph, input, context=Desk("alice")):  # noqa: B008
        if request.param == "invoke":
            return graph.invoke(input, THREAD, context=context)
        return asyncio.run(graph.ainvoke(input, THREAD, context=context))

    return send


@pytest.mark.parametrize("saver", [True, False])
def test_a_subgraph_takes_its_parents_context_and_leaves_its_messages_alone(send, saver):
    rig, asked = Rig(GOOD), HumanMessage(ASK, name="Alice", id="m1")
    messages = send(around(rig.graph, saver), {"messages": [asked]})["messages"]
    assert (messages[0], [message.text for message in messages[1:]]) == (asked, [GOOD])
    with pytest.raises(InputError, match="user"):
        send(around(rig.graph), said(), None)


def test_an_interrupt_is_resumed_through_the_parent_and_a_bad_resume_is_asked_again(shop, send):
    parent = around(shop.graph)
    [paused] = send(parent, said("Pay my bill."))["__interrupt__"]
    assert paused.value["action_requests"][0]["description"] == "Pay 10.00 from Savings."
    for bad in ("sure", {**APPROVE, "review_id": "r-other"}):
        [again] = send(parent, Command(resume=bad))["__interrupt__"]
        assert (bool(again.value["error"]), shop.paid) == (True, [])
    assert (send(parent, Command(resume=APPROVE))["messages"][-1].text, shop.paid) == (DONE, [1000])


def test_a_customer_confirms_with_their_next_message_to_the_parent(shop, send):
    parent = around(shop.graph)
    send(parent, said("Pay my bill."))
    assert (send(parent, said("yes"))["messages"][-1].text, shop.paid) == (DONE, [1000])


@pytest.mark.parametrize("where", ["node", "async node", "tool"])
def test_agent_keeps_its_own_dialogue_and_streams_nothing_to_the_parent(where):
    rig = Rig(GOOD, BAD, verdicts=[PASS, PASS, PASS, STOP])

    def ask():
        """Ask."""
        return [rig.agent.ask(ASK, **ALICE, thread_id="own").outcome for _ in range(2)]

    async def aask(_):
        return {"messages": [str([(await rig.agent.aask(ASK, **ALICE, thread_id="own")).outcome for _ in range(2)])]}

    async def collect():
        options = {"stream_mode": ["values", "updates", "messages", "debug"], "subgraphs": True}
        return [event async for event in parent.astream_events(said(), THREAD, context=Desk("bob"), **options)]

    if where == "tool":
        parent = create_agent(ScriptedWorker(Call(name="ask"), DONE), [tool(ask)], checkpointer=InMemorySaver())
    else:
        parent = around(aask if where == "async node" else lambda _: {"messages": [str(ask())]})
    seen = repr(asyncio.run(collect()))
    assert ("answered" in seen, "review" in seen, "Oracle" in seen) == (True, True, False)
    assert len(rig.graph.get_state(on("own")).values["messages"]) == 4


def test_a_thread_id_may_be_bound_to_the_graph():
    rig = Rig(GOOD, GOOD)
    bound = rig.graph.with_config(on("bound"))
    for _ in range(2):
        state = bound.invoke(said(), context=ALICE)
    assert (state["request"].thread_id, len(state["messages"])) == ("bound", 4)
