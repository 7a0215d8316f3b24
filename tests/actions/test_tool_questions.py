"""In our own graph, a tool's `interrupt` reaches the caller, and an answer carries the call on."""

import asyncio
from datetime import timedelta

import pytest
from actions.till import ALICE, APPROVE, BALANCE, DONE, PAY, THREAD, TIP, Till
from fastapi.testclient import TestClient
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.app.service.app import create_app
from hindgate.core import InputError


def elicitation(*required):
    """As `langchain.mcp` puts a server's request."""
    form = {"type": "object", "properties": {"bank": {"type": "string"}}, "required": list(required)}
    request = {"key": "how", "message": "Which bank?", "mode": "form", "requested_schema": form}
    return {"type": "mcp_elicitation", "tool_name": "tip", "requests": [request]}


def accept(**content):
    return {"responses": {"how": {"action": "accept", "content": content}}}


@pytest.fixture
def asking(tmp_path):
    """Builds a till whose writes put these questions before they pay. `heard` has the answers of each that paid."""
    built = []

    def build(steps, *questions, **options):
        till = Till(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}", *steps, **options)
        till.heard = []
        till.before = lambda: till.heard.append([interrupt(question) for question in questions])
        built.append(till)
        return till

    yield build
    for each in built:
        each.close()


def test_an_elicitation_reaches_the_customer_and_their_answer_runs_the_call_once(asking):
    till = asking([PAY], elicitation("bank"))
    till.say()
    reply = till.say("yes")
    assert (reply.outcome, reply.text, reply.calls[0].status) == ("confirm", "Which bank?", "waiting")
    assert till.agent.review(reply.review_id).action.question.value == elicitation("bank")
    assert (till.agent.recover(), till.paid) == (0, [])
    till.ahead = timedelta(minutes=20)
    answer = {"type": "approve", "answer": accept(bank="North")}
    for _ in range(2):
        assert till.agent.settle(reply.review_id, answer, "alice").calls[0].status == "executed"
    assert (till.heard, till.paid, till.agent.reviews()) == ([[accept(bank="North")]], [1000], [])


@pytest.mark.parametrize(
    ("answer", "why"),
    [(None, "has asked a question"), ("North", "no response to 'how'"), (accept(bank=4), "content.bank must satisfy")],
)
def test_an_answer_that_does_not_fit_is_refused_and_the_question_stays(asking, answer, why):
    till = asking([TIP], elicitation("bank"))
    review_id = till.say().review_id
    with pytest.raises(InputError, match=why):
        till.agent.settle(review_id, {"type": "approve", "answer": answer}, "alice")
    assert (till.agent.review(review_id).status, till.paid) == ("open", [])


def test_the_graph_interrupts_with_the_tools_own_question_round_after_round(asking):
    till = asking([TIP], "How?", {"choose": ["now", "later"]})
    assert till.invoke({"messages": [("user", "Tip them.")]})["__interrupt__"][0].value == "How?"
    with pytest.raises(InputError, match="a tool's own question"):
        till.invoke(Command(resume=APPROVE))
    [second] = till.invoke(Command(resume={"by": "card"}))["__interrupt__"]
    assert second.value == {"choose": ["now", "later"]}
    assert till.invoke(Command(resume={second.id: 0}))["text"] == DONE
    assert (till.heard, till.paid) == ([[{"by": "card"}, 0]], [100])


@pytest.mark.parametrize(
    ("question", "said", "status", "heard"),
    [
        (elicitation(), "yes", "executed", [[accept()]]),
        (elicitation("bank"), "yes", "waiting", []),
        (elicitation("bank"), "no", "rejected", []),
        (elicitation("bank"), "What are your opening hours?", "dropped", []),
    ],
)
def test_a_message_agrees_declines_or_moves_on(asking, question, said, status, heard):
    till = asking([TIP], question)
    till.say()
    assert (till.say(said).calls[0].status, till.heard) == (status, heard)


@pytest.mark.parametrize(
    ("question", "status", "paid"), [(elicitation(), 200, [100]), ("Has a manager agreed?", 403, [])]
)
def test_over_http_a_customer_answers_only_an_elicitation(asking, tmp_path, monkeypatch, question, status, paid):
    key = change_keys(tmp_path / "keys.json", Identity(name="alice", role="user"))[0]
    monkeypatch.setenv("HINDGATE_API_KEYS", str(tmp_path / "keys.json"))
    till = asking([TIP], question)
    client = TestClient(create_app(till.agent), headers={"Authorization": f"Bearer {key}"})
    response = client.post(f"/api/reviews/{till.say().review_id}/settle", json={"type": "approve", "answer": accept()})
    assert (response.status_code, till.paid) == (status, paid)


def test_the_rules_are_applied_again_after_the_answer(asking):
    till = asking([TIP], "How?")
    review_id = till.say().review_id
    till.account["owner"] = "bob"
    reply = till.agent.settle(review_id, {"type": "approve", "answer": "By card."}, "alice")
    assert (reply.calls[0].status, till.paid) == ("denied", [])


def test_an_async_read_may_ask_within_a_parent_graph(asking):
    @tool
    async def balance(account: str):
        """Read the balance."""
        return f"Plenty in {interrupt('Which currency?')}."

    till = asking([BALANCE], tools=[balance])
    parent = StateGraph(MessagesState).add_node("gate", till.graph).add_edge(START, "gate").compile(InMemorySaver())

    def run(input):
        return asyncio.run(parent.ainvoke(input, THREAD, context=ALICE))

    assert run({"messages": [("user", "My balance?")]})["__interrupt__"][0].value == "Which currency?"
    assert run(Command(resume="euros"))["messages"][-1].text == DONE
    assert "Plenty in euros." in till.results[0]


def test_a_graph_within_a_tool_is_not_started_again_since_it_may_have_acted(asking):
    till = asking([TIP])
    inner = StateGraph(MessagesState).add_node("ask", lambda _: interrupt("Sure?")).add_edge(START, "ask").compile()
    till.after = lambda: inner.invoke({"messages": []})
    assert (till.say().calls[0].status, till.paid) == ("unknown", [100])
