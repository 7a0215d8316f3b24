"""The retail graph on scripted providers, with ways to fill its queue."""

from datetime import UTC, datetime

from hindgate.core import Call, Fact, Scope
from hindgate.domains import retail
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker

LEAK = "Alice's espresso machine from order #W1001 leaks, and a replacement was sent."
WARRANTY = "The espresso machine has a warranty of 2 years."
TRUE, FALSE = "The espresso machine has a warranty of 2 years [m1].", "Descaling is free for 5 years."
QUESTION = "What warranty does the espresso machine have?"
REFUND = Call(name="refund_order", args={"order_id": "#W1001", "amount_cents": 24900})
FACTS = (
    Fact(text=WARRANTY, document_id="warranty", at=datetime(2025, 3, 14, 12, tzinfo=UTC)),
    Fact(text=LEAK, document_id="leak", at=datetime(2025, 6, 2, 12, tzinfo=UTC)),
)


class Store:
    def __init__(self, folder, facts=FACTS):
        self.shop = retail.Shop(f"sqlite:///{folder / 'shop.db'}")
        self.shop.load(retail.sample.rows())
        self.memory, self.worker = ScriptedMemory(facts), ScriptedWorker()
        self.agent = Agent(retail.build(self.shop, memory=self.memory, worker=self.worker, judge=ScriptedJudge()))

    def will_say(self, *steps):
        self.worker.steps[:] = steps

    def hold_draft(self, message=QUESTION, draft=f"{TRUE} {FALSE}", user="alice"):
        self.will_say(draft, draft)
        reply = self.agent.ask(message, user=user)
        assert reply.outcome == "review"
        return reply

    def propose(self, call=REFUND, message="Please refund the espresso machine.", user="alice"):
        self.will_say(call, "Refunded $249.00 to Visa ending 4242 for order #W1001.")
        return self.agent.ask(message, user=user)

    def hold_refund(self, **given):
        return self.agent.settle(self.propose(**given).review_id, "approve", "alice")

    def status(self, reply):
        return self.agent.review(reply.review_id).status

    def refunds(self):
        payments = self.shop.record(REFUND, Scope(user="alice", project="default"))["order"]["payments"]
        return [-payment["amount"] for payment in payments if payment["amount"] < 0]
