"""Checks the shop's three JSON files, in tau-bench's format, and turns them into table rows."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy import Table

from hindgate.core import InputError
from hindgate.domains.retail import tables
from hindgate.domains.retail.schemas import MAX_TEXT_CHARS, Order, Product, User, to_cents

Rows = dict[Table, list[dict[str, Any]]]
"""The rows to insert into each table."""

Model = TypeVar("Model", bound=BaseModel)

# By the type of pydantic's error, where its own message would puzzle the file's author.
_PLAINER_MESSAGES = {
    "model_type": "must be a JSON object",
    "string_pattern_mismatch": "holds a line break, tab or other control character; remove it",
}


def read(folder: Path) -> Rows:
    """Return the table rows for a folder's users.json, products.json and orders.json.

    Raises `InputError` if a file is missing or wrong.
    """
    users = _read_json_object(folder / "users.json")
    products = _read_json_object(folder / "products.json")
    orders = _read_json_object(folder / "orders.json")
    return rows(users, products, orders)


def rows(users: Mapping[str, Any], products: Mapping[str, Any], orders: Mapping[str, Any]) -> Rows:
    """Return the table rows for the three files' contents, each a map from ids to records.

    Raises `InputError` for the first record that is malformed, or does not fit the others.
    """
    valid_users = _validate_records(User, users, "users.json")
    if not valid_users:
        raise InputError("users.json holds no customer; a shop needs at least one")
    return {
        **_user_rows(valid_users),
        **_product_rows(_validate_records(Product, products, "products.json")),
        **_order_rows(_validate_records(Order, orders, "orders.json"), valid_users),
    }


def _user_rows(users: Mapping[str, User]) -> Rows:
    """Return the rows of the customers and of their payment methods."""
    customers = []
    methods = []
    for user_id, user in users.items():
        profile = {"email": user.email, "address": dict(user.address), **dict(user.name)}
        customers.append({"id": user_id, **profile})
        for method_id, method in user.payment_methods.items():
            balance = None if method.balance is None else to_cents(method.balance)
            details = {"source": method.source, "label": method.label(method_id), "balance": balance}
            methods.append({"user_id": user_id, "id": method_id, **details})
    return {tables.customers: customers, tables.methods: methods}


def _product_rows(products: Mapping[str, Product]) -> Rows:
    """Return the rows of the products and of their variants.

    Raises `InputError` if two products share an item id.
    """
    product_rows = []
    variant_rows = []
    for product_id, product in products.items():
        product_rows.append({"id": product_id, "name": product.name})
        for item_id, variant in product.variants.items():
            ids = {"item_id": item_id, "product_id": product_id}
            variant_rows.append({**dict(variant), **ids, "price": to_cents(variant.price)})
    if shared_id := _first_repeated([row["item_id"] for row in variant_rows]):
        raise InputError(f"products.json: the item {shared_id!r} is in two products; give each its own id")
    return {tables.products: product_rows, tables.variants: variant_rows}


def _order_rows(orders: Mapping[str, Order], users: Mapping[str, User]) -> Rows:
    """Return the rows of the orders and of their payments.

    Raises `InputError` if an order contradicts itself or `users`.
    """
    order_rows = []
    payment_rows = []
    for order_id, order in orders.items():
        if problem := _find_order_problem(order_id, order, users):
            raise InputError(f"orders.json, {order_id!r}: {problem}")
        columns = order.model_dump(mode="json", exclude={"order_id", "payment_history", "items"})
        items = [{**dict(item), "price": to_cents(item.price)} for item in order.items]
        order_rows.append({**columns, "id": order_id, "items": items})
        for payment in order.payment_history:
            details = {"method_id": payment.payment_method_id, "amount": payment.signed_cents}
            payment_rows.append({"order_id": order_id, **details})
    return {tables.orders: order_rows, tables.payments: payment_rows}


def _find_order_problem(order_id: str, order: Order, users: Mapping[str, User]) -> str | None:
    """Return what is wrong with an order's id, user or payments, or None if nothing is."""
    if order.order_id != order_id:
        return "its order_id differs from its key; make them the same"
    if order.user_id not in users:
        return f"the user {order.user_id!r} is not in users.json; add them"
    net_by_method: Counter[str] = Counter()
    for payment in order.payment_history:
        net_by_method[payment.payment_method_id] += payment.signed_cents
    for method_id, net_paid in sorted(net_by_method.items()):
        if method_id not in users[order.user_id].payment_methods:
            return f"{method_id!r} is not among its user's payment_methods; add it"
        if net_paid < 0:
            return f"more was refunded to {method_id!r} than it paid; correct its payment_history"
    return None


def _validate_records(model: type[Model], records: Mapping[str, Any], file_name: str) -> dict[str, Model]:
    """Return each of a file's records as a `model`, by its id.

    Raises `InputError`, with the file, id and field, for the first bad id or record.
    """
    valid_records = {}
    for key, record in records.items():
        is_valid_id = 0 < len(key) <= MAX_TEXT_CHARS and key.isprintable()
        if not is_valid_id:
            fix = f"use 1 to {MAX_TEXT_CHARS} printable characters"
            raise InputError(f"{file_name}: {key[:40]!r} cannot be an id; {fix}")
        try:
            valid_records[key] = model.model_validate(record)
        except ValidationError as error:
            raise InputError(f"{file_name}, {key!r}: {_describe_first_error(error)}") from None
    return valid_records


def _describe_first_error(error: ValidationError) -> str:
    """Return the first bad field and its problem, as in "address.city: Field required"."""
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"])) or "record"
    problem = _PLAINER_MESSAGES.get(first["type"], first["msg"])
    return f"{field}: {problem.removeprefix('Value error, ')}"


def _first_repeated(names: list[str]) -> str | None:
    """Return the first name that occurs more than once, or None if all differ."""
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _dict_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object's pairs as a dict, or raise `ValueError` if a key appears twice.

    `json.loads` would otherwise keep only the last of two records with one id.
    """
    json_object = dict(pairs)
    if len(json_object) < len(pairs):
        repeated_key = _first_repeated([key for key, _ in pairs])
        raise ValueError(f"the key {repeated_key!r} appears twice")
    return json_object


def _read_json_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in a file, or raise `InputError` with what to fix."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_dict_with_unique_keys)
    except OSError as error:
        fix = "name a folder with orders.json, users.json and products.json"
        raise InputError(f"cannot read {path}: {error.strerror}; {fix}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} must be one JSON object, from each id to its record")
    return document
