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


def money(cents: int) -> str:
    return f"${abs(cents) // 100:,}.{abs(cents) % 100:02}"


def fetch(db: Connection, statement: Any, **values: Any) -> list[Record]:
    """Rows as dictionaries without their empty columns, so that a rule can ask `has(...)`."""
    found = db.execute(statement, values).mappings()
    return [{str(name): value for name, value in row.items() if value is not None} for row in found]


def wallet(db: Connection, user: str) -> dict[str, Record]:
    return {method["id"]: method for method in fetch(db, _METHODS, user=user)}


def read(db: Connection, call: Call, user: str) -> Record:
    """`version` is a digest of the rest, so it covers whatever a rule may have relied on."""
    record: Record = {}
    if "order_id" not in call.args:
        if found := fetch(db, _CUSTOMER, user=user):
            record = {"customer": found[0]}
    elif found := fetch(db, _ORDER, id=call.args["order_id"], user=user):
        record = _about_order(db, call, found[0], wallet(db, user))
    return {**record, "version": hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:32]}


def _about_order(db: Connection, call: Call, order: Record, own: dict[str, Record]) -> Record:
    args, history = call.args, fetch(db, _PAYMENTS, id=order["id"])
    net: Counter[str] = Counter()
    for payment in history:
        net[payment["method_id"]] += payment["amount"]
    record: Record = {
        "order": {**order, "payments": history},
        "contents": [_named(item) for item in order["items"]],
        "net_paid": net.total(),
        "refunded": -sum(payment["amount"] for payment in history if payment["amount"] < 0),
        "paid_with": list(+net),
    }
    if method := own.get(args.get("payment_method_id", "")):
        record["method"] = method
    if call.name in ("refund_order", "cancel_pending_order", "modify_pending_order_payment"):
        record["amount"] = int(args.get("amount_cents", net.total()))
        record["refunds"] = _shared_out(record["amount"], +net)
        shares = (f"{money(share['amount'])} to {own[share['method_id']]['label']}" for share in record["refunds"])
        record["refunds_text"] = " and ".join(shares) or "nothing"

    item_ids = [args["item_id"]] if "item_id" in args else args.get("item_ids", [])
    sold = {item["item_id"]: item for item in order["items"]}
    if item_ids and sold.keys() >= set(item_ids):
        chosen = [sold[item_id] for item_id in item_ids]
        record |= {"chosen": [_named(item) for item in chosen], "value": sum(item["price"] for item in chosen)}
        if call.name != "return_delivered_order_items":
            record |= _swaps(db, chosen, args.get("new_item_ids", item_ids))
    return record


def _shared_out(amount: int, paid: Counter[str]) -> list[Record]:
    """A refund goes back where the money came from, and no method gets more than it paid."""
    shares = []
    for method_id, most in paid.items():
        if share := min(amount, most):
            shares.append({"method_id": method_id, "amount": share})
            amount -= share
    return shares


def _swaps(db: Connection, old_items: list[Record], new_ids: list[str]) -> Record:
    stock = {variant["item_id"]: variant for variant in fetch(db, _VARIANTS, ids=new_ids)}
    if len(new_ids) != len(old_items) or not stock.keys() >= set(new_ids):
        return {}
    pairs = [(old, {**stock[new_id], "name": old["name"]}) for old, new_id in zip(old_items, new_ids, strict=True)]
    rise = sum(new["price"] - old["price"] for old, new in pairs)
    return {
        "swaps": [{"old": old, "new": new} for old, new in pairs],
        "price_rise": rise,
        "swaps_text": "; ".join(f"{_named(old)} for {_named(new)}" for old, new in pairs),
        "difference_text": f"{money(rise)} {'charged' if rise >= 0 else 'refunded'}",
    }


def _named(item: Record) -> str:
    return f"{item['name']} ({', '.join(item['options'].values())})" if item["options"] else str(item["name"])
