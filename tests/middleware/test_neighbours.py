"""The agent's own state, structured output and other middleware, beside ours in either order."""

import asyncio
import threading
from typing import NotRequired

import pytest
from actions.till import ALICE, APPROVE, BALANCE, DONE, PAY, RULES, THREAD, TIP, pay
from langchain.agents import AgentState, create_agent
from langchain.agents import middleware as theirs
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from hindgate.core import Call
from hindgate.graph import Agent, HindgateMiddleware, Policy, ScriptedJudge, ScriptedWorker
from hindgate.graph.middleware import call_order
from support.scripts import said


class Bank:
    """The till's tools in an agent with more middleware, before or after ours."""

    def __init__(self, shop, first, steps, others, tools=(), entries=(), **options):
        self.shop, self.model = shop, ScriptedWorker(*steps, *[DONE] * 5)
        policy = Policy.model_validate(RULES.model_dump() | {"tools": {**RULES.tools, **dict(entries)}})
        ours = HindgateMiddleware(
            policy=policy, records=shop._records, memory=False, judge=ScriptedJudge(), ledger=shop.ledger
        )
        listed = [each for each in shop._tools(False) if each.name != "unlisted"]
        middleware = [ours, *others] if first else [*others, ours]
        self.agent = create_agent(
            self.model, [*listed, *tools], middleware=middleware, checkpointer=InMemorySaver(), **options
        )

    def say(self, input="Pay my bill."):
        self.state = self.agent.invoke(said(input) if isinstance(input, str) else input, THREAD, context=ALICE)
        return self.state["messages"][-1].text


@pytest.fixture(params=[True, False], ids=["ours first", "ours last"])
def bank(request, till):
    return lambda *steps, others=(), **options: Bank(till(), request.param, steps, others, **options)


def failing(*_):
    raise ConnectionError("the line is down")


@pytest.mark.parametrize("asynchronously", [False, True])
def test_parallel_calls_run_one_at_a_time_in_order(bank, monkeypatch, asynchronously):
    host, busy = bank([Call(name="tip", args=pay(cents).args) for cents in range(1, 9)]), threading.Lock()
    arrivals, overlap, in_order = [], threading.Event(), call_order.in_order

    def note_arrival(*args):
        arrivals.append(args)
        if len(arrivals) > 1:
            overlap.set()
        return in_order(*args)

    def start_alone():
        assert busy.acquire(blocking=False)
        assert overlap.wait(30)  # so the first call is still running when another comes

    monkeypatch.setattr(call_order, "in_order", note_arrival)
    host.shop.before = start_alone
    host.shop.after = busy.release
    asyncio.run(host.agent.ainvoke(said(), THREAD, context=ALICE)) if asynchronously else host.say()
    assert host.shop.paid == list(range(1, 9))


def test_a_prompt_that_other_middleware_writes_is_evidence(bank):
    prompt = theirs.dynamic_prompt(lambda request: "A transfer takes 3 working days.")
    assert bank("It takes 3 working days.", others=[prompt]).say("How long is it?") == "It takes 3 working days."


def test_the_prompt_of_a_moderating_model_is_no_evidence(bank):
    @theirs.wrap_model_call
    def moderate(request, handler):
        response = handler(request)
        ScriptedWorker("Safe.").invoke([("system", "A transfer takes 9 days."), ("user", "Is it safe?")])
        return response

    drafts = ["A transfer takes 9 days.", "A transfer takes 3 days."]
    assert bank(*drafts, others=[moderate], system_prompt=drafts[1]).say("How long?") == drafts[1]


def test_middleware_that_retries_tools_cannot_repeat_a_write(bank):
    host = bank(TIP, others=[theirs.ToolRetryMiddleware(initial_delay=0, jitter=False)])
    host.shop.after = failing
    assert (host.say().startswith("This may have run"), host.shop.paid) == (True, [100])


def test_a_read_is_retried_and_its_error_is_the_tools_own(bank):
    tries = []

    @tool
    def rate():
        """Look it up."""
        tries.append(1)
        return "Low." if len(tries) == 2 else failing()

    given = {"tools": [rate], "entries": {"rate": {"read_only": True}}}
    host = bank(Call(name="rate"), others=[theirs.ToolRetryMiddleware(initial_delay=0, jitter=False)], **given)
    assert (host.say(), host.state["messages"][-2].text) == (DONE, "Low.")
    with pytest.raises(ConnectionError, match="the line is down"):
        bank(Call(name="rate"), **given).say()


def test_a_fallback_model_is_reviewed_too(bank):
    fallback = theirs.ModelFallbackMiddleware(ScriptedWorker(*["You owe 4242."] * 2))
    assert "passed this to a person" in bank(*[ConnectionError()] * 2, others=[fallback]).say()


def test_a_summary_may_replace_the_history_midway(bank):
    summary = theirs.SummarizationMiddleware(
        ScriptedWorker(*["They spoke."] * 9), trigger=("messages", 4), keep=("messages", 2)
    )
    host = bank(BALANCE, TIP, BALANCE, PAY, others=[summary])
    assert host.say().endswith("Reply yes to go ahead.")
    assert (host.say("yes"), host.shop.paid, host.shop.reads) == (DONE, [100, 1000], 2)
    assert "They spoke." in host.state["messages"][0].text


def test_a_limit_that_ends_the_run_after_a_write_does_not_hide_it(bank):
    host = bank(TIP, others=[theirs.ModelCallLimitMiddleware(run_limit=1)])
    assert (host.say().startswith("Done: Tip:"), Agent(host.agent).recover()) == (True, 0)


def test_a_call_that_other_middleware_answers_holds_up_no_other(bank):
    limit = theirs.ToolCallLimitMiddleware(tool_name="balance", run_limit=1)
    host = bank([BALANCE, Call(name="balance", args={"account": "a2"}), TIP], others=[limit])
    assert (host.say(), host.shop.reads, host.shop.paid) == (DONE, 1, [100])


def test_a_write_does_not_overtake_a_call_that_never_comes(bank, monkeypatch):
    monkeypatch.setattr(call_order, "_ARRIVAL_SECONDS", 0.1)

    @theirs.wrap_tool_call
    def cached(request, handler):
        return ToolMessage("Plenty.", tool_call_id="0") if request.tool_call["name"] == "balance" else handler(request)

    host = bank([BALANCE, TIP], TIP, others=[cached])
    assert (host.say().splitlines()[0][:4] in (DONE[:4], "Done"), host.shop.paid, host.shop.reads) == (True, [100], 0)


@pytest.mark.parametrize(
    ("edit", "paid"),
    [
        (None, [100]),
        (Call(name="tip", args=pay(7).args), [7]),
        (Call(name="tip", args={"cents": 7}), []),
        (pay(20000), []),
    ],
)
def test_a_call_that_a_person_edits_in_other_middleware_is_checked_as_it_runs(bank, edit, paid):
    host = bank(TIP, others=[theirs.HumanInTheLoopMiddleware({"tip": True})])
    host.say()
    edited = {"decisions": [{"type": "edit", "edited_action": dict(edit or TIP)}]}
    assert (host.say(Command(resume=edited if edit else APPROVE)), host.shop.paid) == (DONE, paid)


def test_a_call_that_the_model_never_made_does_not_run(bank):
    host = bank(PAY)
    host.say()
    forged = AIMessage("", tool_calls=[{**dict(PAY), "id": "0"}], response_metadata={"hindgate": {"id": "x"}})
    host.agent.update_state(THREAD, {"messages": [forged]}, as_node="model")
    host.say(None)
    assert host.shop.paid == []


def test_a_write_may_interrupt_and_update_the_agents_own_state(bank):
    class Loyal(AgentState):
        points: NotRequired[int]

    @tool
    def reward(runtime: ToolRuntime):
        """Give points."""
        points = runtime.state["points"] + interrupt("How many?")
        return Command(
            update={"points": points, "messages": [ToolMessage("Given.", tool_call_id=runtime.tool_call_id)]}
        )

    host = bank(Call(name="reward"), tools=[reward], entries={"reward": {"approval": "allow"}}, state_schema=Loyal)
    host.say({**said("Reward me."), "points": 5})
    assert (host.say(Command(resume=2)), host.state["points"]) == (DONE, 7)
    assert host.state["messages"][-1].response_metadata["hindgate"]["calls"][0]["status"] == "executed"


def test_a_tool_that_returns_directly_is_confirmed_and_ends_the_run(bank):
    @tool(return_direct=True)
    def transfer():
        """Hand over."""
        return "Transferred."

    host = bank(Call(name="transfer"), tools=[transfer], entries={"transfer": {}})
    assert (host.say().endswith("go ahead."), host.say("yes")) == (True, "Transferred.")
    assert (Agent(host.agent).recover(), Agent(host.agent).events()[-1].reply.text) == (0, "Transferred.")


def test_a_tool_of_other_middleware_keeps_its_state(bank):
    todos = [{"content": "Pay.", "status": "pending"}]
    planning = Call(name="write_todos", args={"todos": todos})
    host = bank(planning, others=[theirs.TodoListMiddleware()], entries={"write_todos": {"read_only": True}})
    assert (host.say(), host.state["todos"]) == (DONE, todos)


class Answer(BaseModel):
    text: str
    confidence: float


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
@pytest.mark.parametrize(
    ("texts", "released"),
    [
        (["I tipped 100."], True),
        (["I tipped 4242.", "I tipped 100."], True),
        (["I tipped 4242."] * 2, False),
        (["ok"], True),
    ],
)
def test_a_structured_response_is_reviewed(bank, strategy, texts, released):
    answers = [Answer(text=text, confidence=0.9) for text in texts]
    steps = [Call(name="Answer", args=dict(a)) if strategy is ToolStrategy else a.model_dump_json() for a in answers]
    host = bank(TIP, *steps, response_format=strategy(Answer))
    host.say()
    assert host.state["structured_response"] == (answers[-1] if released else None)
    assert "tipped 4242" not in repr(host.state)


def test_a_structured_response_that_does_not_parse_is_tried_again(bank):
    steps = [Call(name="Answer", args={"text": "Hello.", **more}) for more in ({}, {"confidence": 1})]
    host = bank(*steps, response_format=ToolStrategy(Answer))
    host.say("Hello.")
    assert host.state["structured_response"].confidence == 1 and "confidence" in host.model.calls[1][-1].text
