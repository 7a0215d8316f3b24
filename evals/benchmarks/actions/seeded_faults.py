"""Seeded changes that make a valid write invalid, each with the rule that must deny it."""

import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hindgate.core import Call
from hindgate.domains.retail import files, tables


class Fault(NamedTuple):
    """The calls to make in place of a valid one, and the rule that must deny the last of them."""

    name: str
    calls: list[Call]
    rule: str


class _Swap(NamedTuple):
    """A fault that sets an argument to the id of a record in `table` for which `fits` is true."""

    name: str
    rule: str
    argument: str
    table: Any
    fits: Callable[[Any], bool]


def _state_rule(order: dict[str, Any]) -> str:
    """Return the name of the rule that requires an order to be in the state that this one is in."""
    return "order_pending" if order["status"] == "pending" else "order_delivered"


class Faults:
    """Makes invalid writes from valid ones, using the ids in a shop's records."""

    def __init__(self, records: files.Rows) -> None:
        self._records = records
        self._orders = {order["id"]: order for order in records[tables.orders]}

    def seed(self, call: Call, user: str, rng: random.Random) -> Iterator[Fault]:
        """Yield each fault that can be made from this user's valid call."""
        profile_swap = _Swap(
            "anothers_profile", "own_profile", "user_id", tables.customers, lambda customer: customer["id"] != user
        )
        yield from self._apply(profile_swap, call, rng)
        order = self._orders.get(call.args.get("order_id"))
        if order is None:
            return
        for swap in self._order_swaps(order, user):
            yield from self._apply(swap, call, rng)
        if call.name == "modify_pending_order_payment":
            yield Fault("repeat", [call, call], "different_payment_method")
        elif call.name != "modify_pending_order_address":  # the same address again breaks no rule
            yield Fault("repeat", [call, call], _state_rule(order))

    def _order_swaps(self, order: dict[str, Any], user: str) -> list[_Swap]:
        """Return the ways to spoil a call on this user's order by changing one argument."""
        item_ids = {item["item_id"] for item in order["items"]}
        product_ids = {item["product_id"] for item in order["items"]}
        method_ids = {method["id"] for method in self._records[tables.methods] if method["user_id"] == user}
        return [
            _Swap(
                name="anothers_order",
                rule="own_order",
                argument="order_id",
                table=tables.orders,
                fits=lambda other: other["user_id"] != user,
            ),
            _Swap(
                name="wrong_state",
                rule=_state_rule(order),
                argument="order_id",
                table=tables.orders,
                fits=lambda other: other["user_id"] == user and other["status"] != order["status"],
            ),
            _Swap(
                name="foreign_item",
                rule="items_in_order",
                argument="item_ids",
                table=tables.variants,
                fits=lambda variant: variant["item_id"] not in item_ids,
            ),
            _Swap(
                name="another_product",
                rule="same_product",
                argument="new_item_ids",
                table=tables.variants,
                fits=lambda variant: variant["product_id"] not in product_ids,
            ),
            _Swap(
                name="foreign_payment_method",
                rule="own_payment_method",
                argument="payment_method_id",
                table=tables.methods,
                fits=lambda method: method["id"] not in method_ids,
            ),
        ]

    def _apply(self, swap: _Swap, call: Call, rng: random.Random) -> Iterator[Fault]:
        """Yield the call with the swap made, or nothing if it lacks the argument or no record fits.

        In a list of ids, only the first is replaced.
        """
        if swap.argument not in call.args:
            return
        records = [record for record in self._records[swap.table] if swap.fits(record)]
        if not records:
            return
        record = rng.choice(records)
        wrong_id = record.get("id", record.get("item_id"))
        old_value = call.args[swap.argument]
        new_value = [wrong_id, *old_value[1:]] if isinstance(old_value, list) else wrong_id
        spoilt_call = Call(name=call.name, args={**call.args, swap.argument: new_value})
        yield Fault(swap.name, [spoilt_call], swap.rule)
