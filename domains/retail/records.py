"""The record of a call: the facts that its rules read, its confirmation shows and its tool acts on.

Only the customer's own rows are read, so another person's order looks like one that does not exist.
A fact that cannot be established is left out, and the rule that needs it denies the call.
"""

import hashlib
import json
from collections import Counter
from typing import Any

from sqlalchemy import Connection, bindparam, select

from hindgate.core import Call
from hindgate.domains.retail.tables import customers, methods, orders, payments, variants

Record = dict[str, Any]

# Built once: building a statement costs more than running it.
_CUSTOMER = select(customers).where(customers.c.id == bindparam("user"))
_METHODS = select(methods).where(methods.c.user_id == bindparam("user")).order_by(methods.c.id)
_ORDER = select(orders).where(orders.c.id == bindparam("id"), orders.c.user_id == bindparam("user"))
_PAYMENTS = (
    select(payments.c.method_id, payments.c.amount)
    .where(payments.c.order_id == bindparam("id"))
    .order_by(payments.c.id)
)
_VARIANTS = select(variants).where(variants.c.item_id.in_(bindparam("ids", expanding=True)))

_REFUNDING_TOOLS = ("refund_order", "cancel_pending_order", "modify_pending_order_payment")
_VERSION_CHARS = 32


def format_cents(cents: int) -> str:
    """Return an amount as dollars, without its sign: 124950 and -124950 both give "$1,249.50"."""
    dollars, remainder = divmod(abs(cents), 100)
    return f"${dollars:,}.{remainder:02}"


def fetch(db: Connection, statement: Any, **values: Any) -> list[Record]:
    """Run a query with `values` as its parameters, and return its rows as dicts.

    A null column is left out, so that a rule can ask `has(...)`.
    """
    rows = db.execute(statement, values).mappings()
    return [{str(name): value for name, value in row.items() if value is not None} for row in rows]


def payment_methods(db: Connection, user: str) -> dict[str, Record]:
    """Return a user's payment methods, by id."""
    return {method["id"]: method for method in fetch(db, _METHODS, user=user)}


def read(db: Connection, call: Call, user: str) -> Record:
    """Return a call's record: the facts of the order that it names, or else the `customer`.

    Its `version` is a digest of the rest, so it covers whatever a rule may have relied on. If the
    user has no such order, or is no customer, the record has only `version`.
    """
    record: Record = {}
    if "order_id" in call.args:
        if matches := fetch(db, _ORDER, id=call.args["order_id"], user=user):
            record = _order_record(db, call, matches[0], payment_methods(db, user))
    elif matches := fetch(db, _CUSTOMER, user=user):
        record = {"customer": matches[0]}
    digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
    return {**record, "version": digest[:_VERSION_CHARS]}


def _order_record(db: Connection, call: Call, order: Record, user_methods: dict[str, Record]) -> Record:
    """Return the facts of an order, and of any method, refund or items that the call names."""
    history = fetch(db, _PAYMENTS, id=order["id"])
    net_by_method: Counter[str] = Counter()
    for payment in history:
        net_by_method[payment["method_id"]] += payment["amount"]
    refundable = {method_id: cents for method_id, cents in net_by_method.items() if cents > 0}
    record: Record = {
        "order": {**order, "payments": history},
        "contents": [_describe_item(item) for item in order["items"]],
        "net_paid": net_by_method.total(),
        "refunded": -sum(payment["amount"] for payment in history if payment["amount"] < 0),
        "paid_with": list(refundable),
    }
    if method := user_methods.get(call.args.get("payment_method_id", "")):
        record["method"] = method
    if call.name in _REFUNDING_TOOLS:
        amount = int(call.args.get("amount_cents", net_by_method.total()))
        record |= _refund_facts(amount, refundable, user_methods)
    return record | _item_facts(db, call, order)


def _refund_facts(amount: int, refundable: dict[str, int], user_methods: dict[str, Record]) -> Record:
    """Return a refund's `amount` in cents, and each method's share of it as data and as text.

    A refund goes back where the money came from. The methods in `refundable` are filled in turn,
    and none gets more than the cents that it has there.
    """
    shares = []
    phrases = []
    remaining = amount
    for method_id, limit in refundable.items():
        if share := min(remaining, limit):
            shares.append({"method_id": method_id, "amount": share})
            phrases.append(f"{format_cents(share)} to {user_methods[method_id]['label']}")
            remaining -= share
    return {"amount": amount, "refunds": shares, "refunds_text": " and ".join(phrases) or "nothing"}


def _item_facts(db: Connection, call: Call, order: Record) -> Record:
    """Return the names and value of the items that a call chooses, and what would replace them.

    The result is empty if the call names no item, or one that is not in the order.
    """
    item_ids = call.args.get("item_ids", [])
    if "item_id" in call.args:
        item_ids = [call.args["item_id"]]
    sold_items = {item["item_id"]: item for item in order["items"]}
    if not item_ids or not set(item_ids).issubset(sold_items):
        return {}
    chosen = [sold_items[item_id] for item_id in item_ids]
    facts: Record = {
        "chosen": [_describe_item(item) for item in chosen],
        "value": sum(item["price"] for item in chosen),
    }
    if call.name != "return_delivered_order_items":
        new_ids = call.args.get("new_item_ids", item_ids)  # a replacement is the same item again
        facts |= _swap_facts(db, chosen, new_ids)
    return facts


def _swap_facts(db: Connection, old_items: list[Record], new_ids: list[str]) -> Record:
    """Return each old item paired with its new variant, and the rise in price, as data and as text.

    The result is empty unless there is one new id for each old item, and all are in the catalogue.
    """
    catalogue = {variant["item_id"]: variant for variant in fetch(db, _VARIANTS, ids=new_ids)}
    if len(new_ids) != len(old_items) or not set(new_ids).issubset(catalogue):
        return {}
    swaps = []
    phrases = []
    price_rise = 0
    for old, new_id in zip(old_items, new_ids, strict=True):
        new = {**catalogue[new_id], "name": old["name"]}
        swaps.append({"old": old, "new": new})
        phrases.append(f"{_describe_item(old)} for {_describe_item(new)}")
        price_rise += new["price"] - old["price"]
    direction = "charged" if price_rise >= 0 else "refunded"
    return {
        "swaps": swaps,
        "price_rise": price_rise,
        "swaps_text": "; ".join(phrases),
        "difference_text": f"{format_cents(price_rise)} {direction}",
    }


def _describe_item(item: Record) -> str:
    """Return an item's name with any options, as in "Kettle (copper)"."""
    if not item["options"]:
        return str(item["name"])
    options = ", ".join(item["options"].values())
    return f"{item['name']} ({options})"
