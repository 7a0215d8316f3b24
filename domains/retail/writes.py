"""What each write does to the tables, given a record that has passed the rules and is still current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, update

from hindgate.domains.retail.files import Address
from hindgate.domains.retail.records import Record, money
from hindgate.domains.retail.tables import customers, methods, orders, payments


@dataclass(frozen=True)
class Change:
    db: Connection
    user: str
    args: dict[str, Any]
    record: Record

    @property
    def order(self) -> Record:
        return dict(self.record["order"])

    @property
    def address(self) -> dict[str, str]:
        return {name: self.args[name] for name in Address.model_fields}

    def set(self, **values: Any) -> None:
        self.db.execute(update(orders).where(orders.c.id == self.order["id"]).values(values))

    def charge(self, method_id: str, cents: int) -> None:
        """The one place where money moves. A negative charge is a refund."""
        if cents:
            self.db.execute(insert(payments).values(order_id=self.order["id"], method_id=method_id, amount=cents))
            card = (methods.c.user_id == self.user, methods.c.id == method_id, methods.c.source == "gift_card")
            self.db.execute(update(methods).where(*card).values(balance=methods.c.balance - cents))

    def refund(self) -> str:
        for share in self.record["refunds"]:
            self.charge(share["method_id"], -share["amount"])
        return f"Refunded {self.record['refunds_text']} for order {self.order['id']}."


def _cancel(change: Change) -> str:
    change.set(status="cancelled", request={"reason": change.args["reason"]})
    return f"Order {change.order['id']} is cancelled. {change.refund()}"


def _move_order(change: Change) -> str:
    change.set(address=change.address)
    return f"Order {change.order['id']} will go to {', '.join(filter(None, change.address.values()))}."


def _move_customer(change: Change) -> str:
    change.db.execute(update(customers).where(customers.c.id == change.user).values(address=change.address))
    return f"The default address is now {', '.join(filter(None, change.address.values()))}."


def _change_payment(change: Change) -> str:
    method, total = change.record["method"], change.record["net_paid"]
    change.charge(method["id"], total)
    return f"Charged {money(total)} to {method['label']}. {change.refund()}"


def _change_items(change: Change) -> str:
    record, items = change.record, list(change.order["items"])
    unswapped = [item["item_id"] for item in items]
    for swap in record["swaps"]:
        place = unswapped.index(swap["old"]["item_id"])
        unswapped[place], items[place] = None, {name: swap["new"][name] for name in swap["old"]}
    change.set(status="pending (item modified)", items=items)
    change.charge(record["method"]["id"], record["price_rise"])
    settled = f"{record['difference_text']} to {record['method']['label']}"
    return f"In order {change.order['id']}, swapped {record['swaps_text']}, with {settled}."


def _return(change: Change) -> str:
    record = change.record
    change.set(status="return requested", request={**change.args, "refund_due": record["value"]})
    due = f"{money(record['value'])} goes to {record['method']['label']} when the items are back"
    return f"A return is requested for {', '.join(record['chosen'])} from order {change.order['id']}. {due}."


def _exchange(change: Change) -> str:
    record = change.record
    change.set(status="exchange requested", request={**change.args, "price_rise": record["price_rise"]})
    due = f"{record['difference_text']} to {record['method']['label']} when the items are back"
    return f"An exchange is requested in order {change.order['id']}: {record['swaps_text']}, with {due}."


def _replace(change: Change) -> str:
    change.set(replaced_item_ids=[*change.order["replaced_item_ids"], change.args["item_id"]])
    return f"A replacement {change.record['chosen'][0]} is booked for order {change.order['id']}."


WRITES: dict[str, Callable[[Change], str]] = {
    "cancel_pending_order": _cancel,
    "modify_pending_order_address": _move_order,
    "modify_pending_order_payment": _change_payment,
    "modify_pending_order_items": _change_items,
    "modify_user_address": _move_customer,
    "return_delivered_order_items": _return,
    "exchange_delivered_order_items": _exchange,
    "refund_order": Change.refund,
    "send_replacement": _replace,
}
