"""A tool with `return_direct` ends the run, so its result is the reply."""

import pytest
from actions.till import ALICE, PAY, RULES, THREAD, TIP
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver

from hindgate.core import Call
from hindgate.graph import Agent, HindgateMiddleware, Policy, ScriptedJudge, ScriptedWorker
from support.scripts import said

CARD = "4111 1111 1111 1111"


@tool(return_direct=True)
def goodbye():
    """End the chat."""
    return "Goodbye."


@tool(return_direct=True)
def show_card():
    """Show the card on file."""
    return f"Your card is {CARD}, until 2031."


@tool(return_direct=True)
def answer(text: str):
    """Give the final answer."""
    return text


def agent_of(shop, *steps, **options):
    direct = [goodbye, show_card, answer]
    tables = {**RULES.tools, **{each.name: {"read_only": True} for each in direct}}
    policy = Policy.model_validate(RULES.model_dump() | {"tools": tables})
    parts = {"records": shop._records, "memory": False, "judge": ScriptedJudge(), "ledger": shop.ledger}
    return create_agent(
        ScriptedWorker(*steps),
        [*direct, *(each for each in shop._tools(False) if each.name != "unlisted")],
        system_prompt="The fee is $35.",
        middleware=[HindgateMiddleware(policy=policy, **parts | options)],
        checkpointer=InMemorySaver(),
    )


def last_text(agent, *texts):
    return [agent.invoke(said(text), THREAD, context=ALICE) for text in texts][-1]["messages"][-1].text


@pytest.mark.parametrize(
    ("write", "texts", "told"),
    [
        (PAY, ["Pay my bill.", "yes"], "Done: Pay 10.00 from Savings."),
        (TIP, ["Leave a tip."], "Done: Tip:\n- Account: a1\n- Amount: 1.00"),
    ],
)
def test_the_customer_is_told_of_a_write_that_came_before(till, write, texts, told):
    agent = agent_of(till(), write, Call(name="goodbye"))
    assert (last_text(agent, *texts), Agent(agent).recover()) == (f"{told}\nGoodbye.", 0)


def test_the_customer_is_told_of_a_proposal_that_they_dropped(till):
    agent = agent_of(till(), PAY, Call(name="goodbye"))
    assert last_text(agent, "Pay my bill.", "I have to go.") == "Not done: Pay 10.00 from Savings.\n\nGoodbye."


@pytest.mark.parametrize("actions", [True, False])
def test_a_card_number_is_in_no_stream_and_no_stored_message(till, actions):
    agent = agent_of(till(), Call(name="show_card"), actions=actions)
    modes = ["values", "updates", "messages", "tasks", "checkpoints", "debug"]
    streamed = list(agent.stream(said("Which card?"), THREAD, context=ALICE, stream_mode=modes))
    assert "4111 1111" not in repr([streamed, list(agent.get_state_history(THREAD))])
    assert agent.get_state(THREAD).values["messages"][-1].text == "Your card is <redacted card>, until 2031."


def test_words_of_the_model_are_reviewed_like_any_draft(till):
    good = agent_of(till(), Call(name="answer", args={"text": "We charge a fee of $35."}))
    assert last_text(good, "What is the fee?") == "We charge a fee of $35."
    bad = agent_of(till(), Call(name="answer", args={"text": "We charge a fee of $777."}))
    messages = bad.invoke(said("What is the fee?"), {"configurable": {"thread_id": "u"}}, context=ALICE)["messages"]
    assert "passed this to a person" in messages[-1].text
    assert "777" not in " ".join(each.text for each in messages)
    assert [review.kind for review in Agent(bad).reviews()] == ["draft"]
