"""The demo's replacement story, on a shop and a ledger that last only as long as it does."""

import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from typing import Any

from hindgate.app.cli import output, reports
from hindgate.app.demo.telling import expect, explain, say
from hindgate.core import Actor, Note, Scope
from hindgate.domains import retail
from hindgate.domains.retail import story
from hindgate.graph import Agent, ScriptedWorker

_ALICE = {"user": "alice", "project": "hindgate-demo-shop"}


def _say(agent: Agent, message: str, expected: str) -> dict[str, Any]:
    state = say(agent.graph, message, "shop", {**_ALICE, "agent": story.ROLE})
    explain(*reports.describe(state)[-2:])
    expect(expected, state["outcome"] == expected, state["outcome"])
    return state


def _count_refunds(shop: retail.Shop, expected: int) -> None:
    payments = shop.record(story.REFUND, Scope(**_ALICE))["order"]["payments"]
    refunds = sum(payment["amount"] < 0 for payment in payments)
    output.say(f"     | refunds in the shop's database: {refunds}")
    expect(f"the number of refunds to be {expected}", refunds == expected, refunds)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shop = retail.Shop(f"sqlite:///{folder}/shop.db")
        shop.load(retail.sample.rows())
        worker = ScriptedWorker(story.REFUND, story.DONE)
        _tell(Agent(retail.build(shop, worker=worker, ledger=f"sqlite:///{folder}/ledger.db")), shop)


def _tell(agent: Agent, shop: retail.Shop) -> None:
    agent.forget(user="alice", project=_ALICE["project"])
    yesterday = datetime.now(UTC) - timedelta(days=1)
    agent.remember([Note(text=text, at=yesterday) for text in story.HISTORY], user="alice", project=_ALICE["project"])

    output.say("\n6. In a shop, memory explains what Alice means, and authorises nothing.")
    output.say("   The worker's tool call and last reply are SUPPLIED by the demo. Memory, judge and gate are real.")
    facts = _say(agent, story.MESSAGE, "confirm")["evidence"].facts
    for fact in facts:
        output.say(f"     | recalled: {fact.text}")
    expect("the recall of the approved refund", any("approved" in fact.text for fact in facts))
    _count_refunds(shop, 0)

    output.say("\n7. She confirms. The refund is above the shop's limit, so it waits for an operator.")
    review_id = _say(agent, "yes", "review")["review_id"]
    _count_refunds(shop, 0)

    output.say("\n8. The operator approves, and clicks twice. The order is checked again, and refunded once.")
    replies = [agent.settle(review_id, "approve", Actor(name="operator", role="operator")) for _ in range(2)]
    output.say(textwrap.indent(replies[-1].text, "   "))
    expect("answered", replies[-1].outcome == "answered", replies[-1].outcome)
    _count_refunds(shop, 1)
