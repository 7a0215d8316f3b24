import uuid
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from sqlalchemy import select

from hindgate.core import Call
from hindgate.domains import retail
from hindgate.domains.retail import tables
from hindgate.graph import Agent

pending = st.sampled_from(["#W1002", "#W1005"])
delivered = st.sampled_from(["#W1001", "#W1003"])
methods = st.sampled_from(["card_alice", "paypal_alice", "gift_card_alice"])
swaps = st.sampled_from(
    [
        ("#W1002", "lamp-brass", "lamp-marble"),
        ("#W1002", "lamp-brass", "lamp-green"),
        ("#W1005", "kettle-white", "kettle-copper"),
    ]
)


def test_money_is_conserved_and_no_order_is_refunded_beyond_what_was_paid(shop):
    agent, ran = Agent(retail.build(shop)), Counter()

    def rows(table):
        with shop.engine.connect() as db:
            return db.execute(select(table)).all()

    def gift_money():
        """On the card, or paid from it to the shop."""
        paid = sum(payment.amount for payment in rows(tables.payments) if payment.method_id == "gift_card_alice")
        return paid + sum(method.balance or 0 for method in rows(tables.methods))

    class Customer(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            shop.load(retail.sample.rows())
            self.gift_money, self.goodwill = gift_money(), Counter()

        def attempt(self, name, **args):
            action = agent.preview(name, args, user="alice")
            if action.verdict != "deny":
                key = uuid.uuid4().hex
                for _retry in range(2):
                    shop.write(Call(name=name, args=args), "alice", key, action.version)
                ran[name] += 1
            return action.verdict != "deny"

        @rule(order=delivered | pending, cents=st.sampled_from([1, 2000, 5150, 12450, 24900, 24901]))
        def refund(self, order, cents):
            if self.attempt("refund_order", order_id=order, amount_cents=cents):
                self.goodwill[order] += cents

        @rule(order=pending | delivered)
        def cancel(self, order):
            self.attempt("cancel_pending_order", order_id=order, reason="ordered by mistake")

        @rule(order=pending, method=methods)
        def pay_another_way(self, order, method):
            self.attempt("modify_pending_order_payment", order_id=order, payment_method_id=method)

        @rule(swap=swaps, method=methods)
        def change_items(self, swap, method):
            order, old, new = swap
            args = {"order_id": order, "item_ids": [old], "new_item_ids": [new], "payment_method_id": method}
            self.attempt("modify_pending_order_items", **args)

        @rule(method=methods)
        def give_back(self, method):
            self.attempt(
                "return_delivered_order_items", order_id="#W1003", item_ids=["mug-red"], payment_method_id=method
            )

        @invariant()
        def the_books_balance(self):
            assert gift_money() == self.gift_money
            net = Counter()
            for payment in rows(tables.payments):
                net[payment.order_id] += payment.amount
            for order in rows(tables.orders):
                worth = 0 if order.status == "cancelled" else sum(item["price"] for item in order.items)
                assert net[order.id] == worth - self.goodwill[order.id]
                assert net[order.id] >= (order.request or {}).get("refund_due", 0)

    run_state_machine_as_test(Customer, settings=settings(max_examples=12, stateful_step_count=12))
    assert len(ran) == 5
