"""What each lookup shows: the catalogue, or the customer's own rows."""

from collections.abc import Callable
from typing import Any

from langchain_core.tools import ToolException
from sqlalchemy import Connection, select

from hindgate.core import Call
from hindgate.domains.retail import records
from hindgate.domains.retail.records import Record, fetch
from hindgate.domains.retail.tables import orders, products, variants

_CENTS = {"price", "amount", "balance", "net_paid", "refund_due", "price_rise"}


def _own(db: Connection, call: Call, user: str, name: str) -> Record:
    record = records.read(db, call, user)
    if name not in record:
        raise ToolException(f"No such {name} on this account.")
    return record


def _user_id(db: Connection, call: Call, user: str) -> Record:
    """The caller has said who the customer is. This only tells whether the details given are theirs."""
    customer = _own(db, call, user, "customer")["customer"]
    known = {**customer, **customer["address"]}
    if any(known[name].casefold() != given.casefold() for name, given in call.args.items()):
        raise ToolException("These details do not match this account.")
    return {"user_id": user}


def _user(db: Connection, call: Call, user: str) -> Record:
    summaries = select(orders.c.id, orders.c.status, orders.c["items"]).order_by(orders.c.id)
    theirs = fetch(db, summaries.where(orders.c.user_id == user))
    return {
        **_own(db, call, user, "customer")["customer"],
        "payment_methods": list(records.wallet(db, user).values()),
        "orders": [{**order, "items": [item["name"] for item in order["items"]]} for order in theirs],
    }


def _order(db: Connection, call: Call, user: str) -> Record:
    record = _own(db, call, user, "order")
    return {**record["order"], "net_paid": record["net_paid"]}


def _product(db: Connection, call: Call, user: str) -> Record:
    for product in fetch(db, select(products).where(products.c.id == call.args["product_id"])):
        offered = select(variants).where(variants.c.product_id == product["id"]).order_by(variants.c.item_id)
        return {**product, "variants": fetch(db, offered)}
    raise ToolException("No such product. list_all_product_types gives their ids.")


def _item(db: Connection, call: Call, user: str) -> Record:
    for item in fetch(
        db, select(variants, products.c.name).join(products).where(variants.c.item_id == call.args["item_id"])
    ):
        return item
    raise ToolException("No such item. get_product_details gives their ids.")


def _catalogue(db: Connection, call: Call, user: str) -> Record:
    return {"products": fetch(db, select(products).order_by(products.c.name))}


def in_dollars(value: Any, name: str = "") -> Any:
    """A model that reads 24900 tells the customer $24,900."""
    if isinstance(value, dict):
        return {key: in_dollars(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [in_dollars(each) for each in value]
    return "-" * (value < 0) + records.money(value) if name in _CENTS and isinstance(value, int) else value


LOOKUPS: dict[str, Callable[[Connection, Call, str], Record]] = {
    "find_user_id_by_email": _user_id,
    "find_user_id_by_name_zip": _user_id,
    "get_user_details": _user,
    "get_order_details": _order,
    "get_product_details": _product,
    "get_item_details": _item,
    "list_all_product_types": _catalogue,
}
