"""What each write does to the tables, once its record has passed the rules and is still current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, update

from hindgate.domains.retail.records import Record, format_cents
from hindgate.domains.retail.schemas import Address
from hindgate.domains.retail.tables import customers, methods, orders, payments


@dataclass(frozen=True)
class Change:
    """One write in progress.

    Attributes:
        db: The write's open transaction.
        user: The customer's id.
        args: The call's arguments.
        record: The facts that the gate checked, from `records.read`.
    """

    db: Connection
    user: str
    args: dict[str, Any]
    record: Record

    @property
    def order(self) -> Record:
        """Return the order as it was before this write."""
        return dict(self.record["order"])

    @property
    def new_address(self) -> dict[str, str]:
        """Return the address that the call's arguments give."""
        return {name: self.args[name] for name in Address.model_fields}

    def update_order(self, **values: Any) -> None:
        """Set these columns in the order's row."""
        self.db.execute(update(orders).where(orders.c.id == self.order["id"]).values(values))

    def charge(self, method_id: str, cents: int) -> None:
        """Add a payment to the order, and take it from the balance if the method is a gift card.

        A negative charge is a refund, and zero does nothing. This is the one place where money moves.
        """
        if not cents:
            return
        payment = {"order_id": self.order["id"], "method_id": method_id, "amount": cents}
        self.db.execute(insert(payments).values(payment))
        gift_card = update(methods).filter_by(user_id=self.user, id=method_id, source="gift_card")
        self.db.execute(gift_card.values(balance=methods.c.balance - cents))


def _refund(change: Change) -> str:
    """Pay each method its share of the refund in the record, and return what was done."""
    for share in change.record["refunds"]:
        change.charge(share["method_id"], -share["amount"])
    return f"Refunded {change.record['refunds_text']} for order {change.order['id']}."


def _cancel_order(change: Change) -> str:
    """Cancel the order and refund it, and return what was done."""
    change.update_order(status="cancelled", request={"reason": change.args["reason"]})
    refund_text = _refund(change)
    return f"Order {change.order['id']} is cancelled. {refund_text}"


def _change_order_address(change: Change) -> str:
    """Set where the order will go, and return what was done."""
    change.update_order(address=change.new_address)
    return f"Order {change.order['id']} will go to {_format_address(change.new_address)}."


def _change_default_address(change: Change) -> str:
    """Set the customer's default address, and return what was done."""
    customer = update(customers).where(customers.c.id == change.user)
    change.db.execute(customer.values(address=change.new_address))
    return f"The default address is now {_format_address(change.new_address)}."


def _format_address(address: dict[str, str]) -> str:
    """Return an address on one line, without its empty parts."""
    return ", ".join(part for part in address.values() if part)


def _change_payment(change: Change) -> str:
    """Charge the order to the new method and refund the old ones, and return what was done."""
    method = change.record["method"]
    total = change.record["net_paid"]
    change.charge(method["id"], total)
    refund_text = _refund(change)
    return f"Charged {format_cents(total)} to {method['label']}. {refund_text}"


def _change_items(change: Change) -> str:
    """Swap items in the order and charge or refund the difference, and return what was done."""
    record = change.record
    items = list(change.order["items"])
    unswapped_ids = [item["item_id"] for item in items]
    for swap in record["swaps"]:
        position = unswapped_ids.index(swap["old"]["item_id"])
        unswapped_ids[position] = None  # so that a second swap of this id takes another unit
        items[position] = {field: swap["new"][field] for field in swap["old"]}
    change.update_order(status="pending (item modified)", items=items)
    change.charge(record["method"]["id"], record["price_rise"])
    payment_text = f"{record['difference_text']} to {record['method']['label']}"
    return f"In order {change.order['id']}, swapped {record['swaps_text']}, with {payment_text}."


def _request_return(change: Change) -> str:
    """Mark the order as waiting for a return, and return what was done. No money moves yet."""
    record = change.record
    request = {**change.args, "refund_due": record["value"]}
    change.update_order(status="return requested", request=request)
    items_text = ", ".join(record["chosen"])
    refund_text = f"{format_cents(record['value'])} goes to {record['method']['label']} when the items are back"
    return f"A return is requested for {items_text} from order {change.order['id']}. {refund_text}."


def _request_exchange(change: Change) -> str:
    """Mark the order as waiting for an exchange, and return what was done. No money moves yet."""
    record = change.record
    request = {**change.args, "price_rise": record["price_rise"]}
    change.update_order(status="exchange requested", request=request)
    payment_text = f"{record['difference_text']} to {record['method']['label']} when the items are back"
    return f"An exchange is requested in order {change.order['id']}: {record['swaps_text']}, with {payment_text}."


def _send_replacement(change: Change) -> str:
    """Note in the order that an item is replaced, and return what was done."""
    replaced_ids = [*change.order["replaced_item_ids"], change.args["item_id"]]
    change.update_order(replaced_item_ids=replaced_ids)
    return f"A replacement {change.record['chosen'][0]} is booked for order {change.order['id']}."


WRITES: dict[str, Callable[[Change], str]] = {
    "cancel_pending_order": _cancel_order,
    "modify_pending_order_address": _change_order_address,
    "modify_pending_order_payment": _change_payment,
    "modify_pending_order_items": _change_items,
    "modify_user_address": _change_default_address,
    "return_delivered_order_items": _request_return,
    "exchange_delivered_order_items": _request_exchange,
    "refund_order": _refund,
    "send_replacement": _send_replacement,
}
"""By tool name, the function that makes the change and returns the tool's result."""
