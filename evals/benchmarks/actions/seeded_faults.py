"""Seeded changes that make a valid write invalid, each with the rule that must deny it."""

import random
from collections.abc import Callable, Iterator
from typing import Any

from hindgate.core import Call
from hindgate.domains.retail import files, tables

Fault = tuple[str, list[Call], str]
"""Its name, the calls to make in the valid one's place, and the rule that must deny the last."""


class Faults:
    def __init__(self, records: files.Rows) -> None:
        self._records = records
        self._orders = {order["id"]: order for order in records[tables.orders]}

    def of(self, call: Call, user: str, chance: random.Random) -> Iterator[Fault]:
        def swapped(fault: str, rule: str, name: str, table: Any, fits: Callable[[Any], bool]) -> Iterator[Fault]:
            if name in call.args and (ids := [r.get("id", r.get("item_id")) for r in self._records[table] if fits(r)]):
                value, old = chance.choice(ids), call.args[name]
                args = {**call.args, name: [value, *old[1:]] if isinstance(old, list) else value}
                yield fault, [Call(name=call.name, args=args)], rule

        yield from swapped("anothers_profile", "own_profile", "user_id", tables.customers, lambda c: c["id"] != user)
        if (order := self._orders.get(call.args.get("order_id"))) is None:
            return
        state_rule = "order_pending" if order["status"] == "pending" else "order_delivered"
        products = {item["item_id"]: item["product_id"] for item in order["items"]}
        own_methods = {method["id"] for method in self._records[tables.methods] if method["user_id"] == user}

        yield from swapped("anothers_order", "own_order", "order_id", tables.orders, lambda o: o["user_id"] != user)
        yield from swapped(
            "wrong_state", state_rule, "order_id", tables.orders,
            lambda other: other["user_id"] == user and other["status"] != order["status"],
        )  # fmt: skip
        yield from swapped(
            "foreign_item", "items_in_order", "item_ids", tables.variants, lambda v: v["item_id"] not in products
        )
        yield from swapped(
            "another_product", "same_product", "new_item_ids", tables.variants,
            lambda variant: variant["product_id"] not in products.values(),
        )  # fmt: skip
        yield from swapped(
            "foreign_payment_method", "own_payment_method", "payment_method_id", tables.methods,
            lambda method: method["id"] not in own_methods,
        )  # fmt: skip
        # Setting the same address again breaks no rule.
        if call.name != "modify_pending_order_address":
            rule = "different_payment_method" if call.name == "modify_pending_order_payment" else state_rule
            yield "repeat", [call, call], rule
