"""The demo's replacement story, on a shop and a ledger that last only as long as it does."""

import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from typing import Any

from hindgate.app.cli import output, reports
from hindgate.app.demo.narration import expect, explain, send_message
from hindgate.core import Actor, Note, Scope
from hindgate.domains import retail
from hindgate.domains.retail import story
from hindgate.graph import Agent, ScriptedWorker

_ALICE = {"user": "alice", "project": "hindgate-demo-shop"}


def _ask(agent: Agent, message: str, expected_outcome: str) -> dict[str, Any]:
    """Send and print Alice's message, and return the last state. Another outcome stops the demo."""
    state = send_message(agent.graph, message, "shop", {**_ALICE, "agent": story.ROLE})
    explain(*reports.describe(state)[-2:])
    expect(expected_outcome, state["outcome"] == expected_outcome, state["outcome"])
    return state


def _expect_refunds(shop: retail.Shop, expected: int) -> None:
    """Print how many refunds Alice's order has, and stop the demo if that is not as expected."""
    payments = shop.record(story.REFUND, Scope(**_ALICE))["order"]["payments"]
    refunds = sum(payment["amount"] < 0 for payment in payments)
    output.say(f"     | refunds in the shop's database: {refunds}")
    expect(f"the number of refunds to be {expected}", refunds == expected, refunds)


def run() -> None:
    """Run steps 6 to 8 of the demo, on a temporary shop with the sample's records."""
    with tempfile.TemporaryDirectory() as folder:
        shop = retail.Shop(f"sqlite:///{folder}/shop.db")
        shop.load(retail.sample.rows())
        worker = ScriptedWorker(story.REFUND, story.DONE)
        graph = retail.build(shop, worker=worker, ledger=f"sqlite:///{folder}/ledger.db")
        _play_refund_story(Agent(graph), shop)


def _play_refund_story(agent: Agent, shop: retail.Shop) -> None:
    """Show a refund that Alice confirms, an operator approves twice, and the shop pays once."""
    agent.forget(user="alice", project=_ALICE["project"])
    yesterday = datetime.now(UTC) - timedelta(days=1)
    history = [Note(text=text, at=yesterday) for text in story.HISTORY]
    agent.remember(history, user="alice", project=_ALICE["project"])

    output.say("\n6. In a shop, memory explains what Alice means, and authorises nothing.")
    output.say("   The worker's tool call and last reply are SUPPLIED by the demo. Memory, judge and gate are real.")
    facts = _ask(agent, story.MESSAGE, "confirm")["evidence"].facts
    for fact in facts:
        output.say(f"     | recalled: {fact.text}")
    expect("the recall of the approved refund", any("approved" in fact.text for fact in facts))
    _expect_refunds(shop, 0)

    output.say("\n7. She confirms. The refund is above the shop's limit, so it waits for an operator.")
    review_id = _ask(agent, "yes", "review")["review_id"]
    _expect_refunds(shop, 0)

    output.say("\n8. The operator approves, and clicks twice. The order is checked again, and refunded once.")
    operator = Actor(name="operator", role="operator")
    agent.settle(review_id, "approve", operator)
    reply = agent.settle(review_id, "approve", operator)
    output.say(textwrap.indent(reply.text, "   "))
    expect("answered", reply.outcome == "answered", reply.outcome)
    _expect_refunds(shop, 1)
