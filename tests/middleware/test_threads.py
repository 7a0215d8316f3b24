"""Threads that others write to, fork, cancel or hand on: a yes is for one question, and no write goes missing."""

import asyncio
import threading

import pytest
from actions.till import ALICE, BALANCE, DONE, LARGE, OPERATOR, PAY, RULES, THREAD, TIP
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from hindgate.core import Actor, Call
from hindgate.graph import Agent, HindgateMiddleware, Policy, ScriptedWorker
from support.scripts import said


def inner(shop, *steps, tools=(), name="bank"):
    reads = {each.name: {"read_only": True} for each in tools}
    policy = Policy.model_validate(RULES.model_dump() | {"tools": {**RULES.tools, **reads}})
    options = {"records": shop._records, "memory": False, "judge": False, "ledger": shop.ledger, "agent": name}
    listed = [*(each for each in shop._tools(False) if each.name != "unlisted"), *tools]
    return create_agent(ScriptedWorker(*steps), listed, middleware=[HindgateMiddleware(policy=policy, **options)])


def talk(graph, *texts):
    parent = graph.compile(InMemorySaver())
    return [parent.invoke(said(text), THREAD, context=ALICE)["messages"] for text in texts][-1]


def saying(text):
    return lambda state: {"messages": [AIMessage(text)]}


@pytest.mark.parametrize("between", ["I won't. Would you like our newsletter?", "We open at nine."])
def test_a_yes_after_another_exchange_is_not_for_the_proposal(till, between):
    shop = till()
    graph = StateGraph(MessagesState).add_node("bank", inner(shop, PAY)).add_node("faq", saying(between))
    graph.add_conditional_edges(START, lambda state: "faq" if "hours" in state["messages"][-1].text else "bank")
    messages = talk(graph, "Pay my bill.", "No. What are your hours?", "yes")
    assert (shop.paid, messages[-1].text) == ([], messages[1].text)


@pytest.mark.parametrize(("after", "paid"), [("Have a good day.", [1000]), ("Would you like our newsletter?", [])])
def test_a_yes_answers_the_last_question_of_the_turn(till, after, paid):
    shop = till()
    talk(
        StateGraph(MessagesState)
        .add_sequence([("bank", inner(shop, PAY, DONE)), ("more", saying(after))])
        .add_edge(START, "bank"),
        "Pay my bill.",
        "yes",
    )
    assert shop.paid == paid


def test_a_reply_that_has_lost_its_metadata_can_be_answered(till):
    shop = till()
    bank = inner(shop, PAY, DONE, DONE)
    graph = StateGraph(MessagesState).add_edge(START, "bank")
    graph.add_node("bank", lambda state: {"messages": [AIMessage(bank.invoke(state)["messages"][-1].text)]})
    messages = talk(graph, "Pay my bill.", "yes", "Thanks.")
    assert (shop.paid, [each.text for each in messages[2:]]) == ([1000], ["yes", DONE, "Thanks.", DONE])


def test_an_outer_model_cannot_say_yes_for_the_customer(till):
    shop, replies = till(), []
    bank = inner(shop, PAY, DONE)

    @tool
    def payments(message: str):
        """Ask the payments agent."""
        replies.append(bank.invoke(said(message))["messages"][-1])
        return replies[-1].text

    calls = [Call(name="payments", args={"message": text}) for text in ("Pay the bill.", "yes")]
    outer = create_agent(ScriptedWorker(*calls, DONE), [payments], checkpointer=InMemorySaver())
    outer.invoke(said("What would it cost?"), THREAD, context=ALICE)
    assert (shop.paid, replies[1].text) == ([], replies[0].text)
    Agent(bank).settle(replies[1].response_metadata["hindgate"]["review_id"], "approve", Actor(name="alice"))
    assert shop.paid == [1000]


def test_each_agent_of_a_pipeline_answers(till):
    shop = till()
    agents = [(name, inner(shop, text, name=name)) for name, text in (("a", "Hello."), ("b", DONE))]
    messages = talk(StateGraph(MessagesState).add_sequence(agents).add_edge(START, "a"), "Hi.")
    assert [each.text for each in messages] == ["Hi.", "Hello.", DONE]


def test_a_handoff_keeps_the_history_and_frees_the_thread(till):
    @tool
    def handoff(runtime: ToolRuntime):
        """Pass the customer to sales."""
        result = ToolMessage("Passed on.", tool_call_id=runtime.tool_call_id)
        return Command(goto="sales", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], result]})

    shop = till()
    bank = inner(shop, BALANCE, DONE, Call(name="handoff"), tools=[handoff])
    graph = StateGraph(MessagesState).add_node("bank", bank).add_node("sales", saying("Sales here."))
    messages = talk(graph.add_edge(START, "bank"), "My balance?", "Sales, please.")
    assert [each.text for each in messages if each.type == "tool"] == ["Plenty.", "Passed on."]
    assert not shop.ledger.threads.is_held("t/bank")


def results(messages):
    return [each.text for each in messages if each.type == "tool"]


def watch_for_busy_thread(shop):
    """Return an event that is set when a request finds its thread held by another."""
    found_busy, take = threading.Event(), shop.ledger.threads._take
    shop.ledger.threads._take = lambda *args: take(*args) or found_busy.set()
    return found_busy


@pytest.mark.parametrize(("call", "texts"), [(PAY, ["Pay my bill.", "yes"]), (TIP, ["Leave a tip."])])
def test_a_message_during_a_write_does_not_erase_it(till, call, texts):
    shop, writing = till(call), threading.Event()
    found_busy = watch_for_busy_thread(shop)
    shop.before = lambda: (writing.set(), found_busy.wait(30))
    first = threading.Thread(target=lambda: [shop.say(text) for text in texts])
    first.start()
    assert writing.wait(30)
    shop.say("Hello?")
    first.join()
    assert results(shop.worker.calls[-1]) == [f"Paid {call.args['cents']}."]
    shop.say("Did it work?")
    assert results(shop.messages) == [f"Paid {call.args['cents']}."]


def test_the_turn_after_a_cancelled_write_knows_of_it(till):
    shop, writing, finish = till(TIP), threading.Event(), threading.Event()
    shop.before = lambda: (writing.set(), finish.wait(30))

    async def cancelled():
        running = asyncio.ensure_future(shop.graph.ainvoke(said("Leave a tip."), THREAD, context=ALICE))
        await asyncio.to_thread(writing.wait)
        running.cancel()
        for _ in range(1000):  # enough turns of the loop for the cancellation to reach the innermost task
            await asyncio.sleep(0)
        assert not running.done()  # or the next turn could start before the write has ended
        finish.set()
        await asyncio.wait([running])
        await shop.graph.ainvoke(said("Did it work?"), THREAD, context=ALICE)

    asyncio.run(cancelled())
    assert results(shop.worker.calls[-1]) == ["Paid 100."]


def test_a_fork_from_before_the_yes_knows_of_the_write(till):
    shop = till(PAY)
    shop.say()
    before = shop.state.config
    shop.say("yes")
    messages = shop.invoke(said("no"), before)["messages"]
    assert [each.text for each in messages[2:]] == ["", "Paid 1000.", DONE, "no", DONE]


def test_a_replayed_call_gets_the_result_that_it_had(till):
    shop = till(PAY)
    shop.say()
    shop.say("yes")
    calling = next(each for each in shop.graph.get_state_history(THREAD) if each.next == ("tools",))
    assert (results(shop.invoke(None, calling.config)["messages"]), shop.paid) == (["Paid 1000."], [1000])


def test_a_decision_that_other_middleware_stops_is_reported_as_not_done(till):
    shop = till(LARGE, others=[ModelCallLimitMiddleware(thread_limit=2)])
    shop.say()
    reply = shop.agent.settle(shop.say("yes").review_id, "approve", OPERATOR)
    assert (reply.calls[0].status, shop.paid, shop.agent.recover()) == ("dropped", [], 0)


@pytest.mark.parametrize("text", ["👍", "?", ""])
def test_a_message_with_no_words_is_answered(till, text):
    shop = till()
    assert (shop.say(text).text, shop.worker.calls[0][-1].text) == (DONE, text)
