"""The shop's read-only tools. Each shows the catalogue, or the customer's own rows."""

from collections.abc import Callable
from typing import Any

from langchain_core.tools import ToolException
from sqlalchemy import Connection, select

from hindgate.core import Call
from hindgate.domains.retail import records
from hindgate.domains.retail.records import Record, fetch
from hindgate.domains.retail.tables import orders, products, variants

_MONEY_FIELDS = {"price", "amount", "balance", "net_paid", "refund_due", "price_rise"}


def _read_record_with(db: Connection, call: Call, user: str, field: str) -> Record:
    """Return a call's record, which must have `field`: "order" or "customer".

    Raises `ToolException` if this user has no such thing.
    """
    record = records.read(db, call, user)
    if field not in record:
        raise ToolException(f"No such {field} on this account.")
    return record


def _find_user_id(db: Connection, call: Call, user: str) -> Record:
    """Return `user` as the id if the call's email, or name and zip code, are theirs.

    Raises `ToolException` otherwise. It never searches: the calling code says who the customer is.
    """
    customer = _read_record_with(db, call, user, "customer")["customer"]
    details = {**customer, **customer["address"]}
    for name, value in call.args.items():
        if details[name].casefold() != value.casefold():
            raise ToolException("These details do not match this account.")
    return {"user_id": user}


def _get_user(db: Connection, call: Call, user: str) -> Record:
    """Return the customer's profile, their payment methods, and a summary of each order."""
    query = select(orders.c.id, orders.c.status, orders.c["items"]).order_by(orders.c.id)
    summaries = []
    for order in fetch(db, query.where(orders.c.user_id == user)):
        item_names = [item["name"] for item in order["items"]]
        summaries.append({**order, "items": item_names})
    profile = _read_record_with(db, call, user, "customer")["customer"]
    methods = list(records.payment_methods(db, user).values())
    return {**profile, "payment_methods": methods, "orders": summaries}


def _get_order(db: Connection, call: Call, user: str) -> Record:
    """Return the order that the call names, with what was paid for it less refunds.

    Raises `ToolException` unless it is this user's.
    """
    record = _read_record_with(db, call, user, "order")
    return {**record["order"], "net_paid": record["net_paid"]}


def _get_product(db: Connection, call: Call, user: str) -> Record:
    """Return the product that the call names, with its variants, or raise `ToolException`."""
    matches = fetch(db, select(products).where(products.c.id == call.args["product_id"]))
    if not matches:
        raise ToolException("No such product. list_all_product_types gives their ids.")
    product = matches[0]
    query = select(variants).where(variants.c.product_id == product["id"])
    return {**product, "variants": fetch(db, query.order_by(variants.c.item_id))}


def _get_item(db: Connection, call: Call, user: str) -> Record:
    """Return the variant that the call names, with its product's name, or raise `ToolException`."""
    query = select(variants, products.c.name).join(products)
    matches = fetch(db, query.where(variants.c.item_id == call.args["item_id"]))
    if not matches:
        raise ToolException("No such item. get_product_details gives their ids.")
    return matches[0]


def _list_products(db: Connection, call: Call, user: str) -> Record:
    """Return the id and name of every product, in order of name."""
    return {"products": fetch(db, select(products).order_by(products.c.name))}


def in_dollars(value: Any, field: str = "") -> Any:
    """Return JSON data with its money as text: {"price": 24900} gives {"price": "$249.00"}.

    A model that reads 24900 tells the customer $24,900. `field` is the key that `value` is under.
    """
    if isinstance(value, dict):
        return {key: in_dollars(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [in_dollars(item) for item in value]
    if field in _MONEY_FIELDS and isinstance(value, int):
        sign = "-" if value < 0 else ""
        return sign + records.format_cents(value)
    return value


LOOKUPS: dict[str, Callable[[Connection, Call, str], Record]] = {
    "find_user_id_by_email": _find_user_id,
    "find_user_id_by_name_zip": _find_user_id,
    "get_user_details": _get_user,
    "get_order_details": _get_order,
    "get_product_details": _get_product,
    "get_item_details": _get_item,
    "list_all_product_types": _list_products,
}
"""By tool name, the function that takes a connection, the call and the user's id, and answers."""
