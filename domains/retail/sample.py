"""A small fictional shop, with dates relative to now."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from hindgate.domains.retail import files


class _Order(NamedTuple):
    id: str
    user: str
    status: str
    days_since_delivery: int | None
    item_ids: list[str]
    method_id: str


# By product name, the price of each variant. A variant's id is "PRODUCT_ID-FINISH".
_CATALOGUE: dict[str, dict[str, float]] = {
    "Espresso Machine": {"espresso-steel": 249, "espresso-black": 229},
    "Kettle": {"kettle-white": 39.5, "kettle-copper": 54, "kettle-glass": 44},
    "Desk Lamp": {"lamp-brass": 64.99, "lamp-green": 59.99, "lamp-marble": 140},
    "Mug": {"mug-blue": 12, "mug-red": 12},
}
_SOLD_OUT = {"kettle-glass"}
_ORDERS = (
    _Order("#W1001", "alice", "delivered", 9, ["espresso-steel"], "card_alice"),
    _Order("#W1002", "alice", "pending", None, ["lamp-brass", "mug-blue", "mug-blue"], "card_alice"),
    _Order("#W1003", "alice", "delivered", 3, ["kettle-white", "mug-red"], "gift_card_alice"),
    _Order("#W1004", "alice", "delivered", 75, ["lamp-green"], "paypal_alice"),
    _Order("#W1005", "alice", "pending", None, ["kettle-white"], "gift_card_alice"),
    _Order("#W2001", "bob", "pending", None, ["espresso-black"], "card_bob"),
    _Order("#W2002", "bob", "processed", None, ["kettle-copper"], "card_bob"),
)
_METHODS: dict[str, dict[str, Any]] = {
    "alice": {
        "card_alice": {"source": "credit_card", "brand": "visa", "last_four": "4242"},
        "paypal_alice": {"source": "paypal"},
        "gift_card_alice": {"source": "gift_card", "balance": 25},
    },
    "bob": {"card_bob": {"source": "credit_card", "brand": "mastercard", "last_four": "4444"}},
}
_STREETS = {"alice": "12 Alder Row", "bob": "7 Birch Lane"}


def _address(user: str) -> dict[str, str]:
    town = {"city": "Portland", "state": "OR", "country": "USA", "zip": "97201"}
    return {"address1": _STREETS[user], "address2": "", **town}


def documents() -> dict[str, dict[str, Any]]:
    """Return the sample shop's three JSON files, under "users", "products" and "orders"."""
    return {
        "users": {user: _user_json(user) for user in _METHODS},
        "products": _products_json(),
        "orders": {order.id: _order_json(order) for order in _ORDERS},
    }


def rows() -> files.Rows:
    """Return the sample shop's table rows, for `Shop.load`."""
    return files.rows(**documents())


def _user_json(user: str) -> dict[str, Any]:
    """Return a sample user's record, as users.json would hold it."""
    return {
        "name": {"first_name": user.title(), "last_name": "Example"},
        "email": f"{user}@example.com",
        "address": _address(user),
        "payment_methods": {method_id: dict(method) for method_id, method in _METHODS[user].items()},
    }


def _products_json() -> dict[str, Any]:
    """Return the sample products by id, as products.json would hold them."""
    products: dict[str, Any] = {}
    for name, prices in _CATALOGUE.items():
        for item_id, price in prices.items():
            product_id, finish = item_id.split("-")
            product = products.setdefault(product_id, {"name": name, "variants": {}})
            product["variants"][item_id] = {
                "item_id": item_id,
                "price": price,
                "options": {"finish": finish},
                "available": item_id not in _SOLD_OUT,
            }
    return products


def _item_json(item_id: str) -> dict[str, Any]:
    """Return a variant from the sample catalogue, as one of an order's `items`."""
    product_id, finish = item_id.split("-")
    name = next(name for name, prices in _CATALOGUE.items() if item_id in prices)
    return {
        "item_id": item_id,
        "price": _CATALOGUE[name][item_id],
        "options": {"finish": finish},
        "name": name,
        "product_id": product_id,
    }


def _order_json(order: _Order) -> dict[str, Any]:
    """Return a sample order, paid in full, as orders.json would hold it."""
    items = [_item_json(item_id) for item_id in order.item_ids]
    total = round(sum(item["price"] for item in items), 2)
    payment = {"transaction_type": "payment", "amount": total, "payment_method_id": order.method_id}
    delivered_at = None
    if order.days_since_delivery is not None:
        delivered_at = (datetime.now(UTC) - timedelta(days=order.days_since_delivery)).isoformat()
    return {
        "order_id": order.id,
        "user_id": order.user,
        "status": order.status,
        "address": _address(order.user),
        "items": items,
        "payment_history": [payment],
        "delivered_at": delivered_at,
    }
