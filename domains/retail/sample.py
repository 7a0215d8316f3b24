"""A small fictional shop, with dates relative to now."""

from datetime import UTC, datetime, timedelta
from typing import Any

from hindgate.domains.retail import files

_CATALOGUE: dict[str, dict[str, float]] = {
    "Espresso Machine": {"espresso-steel": 249, "espresso-black": 229},
    "Kettle": {"kettle-white": 39.5, "kettle-copper": 54, "kettle-glass": 44},
    "Desk Lamp": {"lamp-brass": 64.99, "lamp-green": 59.99, "lamp-marble": 140},
    "Mug": {"mug-blue": 12, "mug-red": 12},
}
_SOLD_OUT = {"kettle-glass"}
_ORDERS = (  # id, customer, status, days since delivery, items, paid with
    ("#W1001", "alice", "delivered", 9, ["espresso-steel"], "card_alice"),
    ("#W1002", "alice", "pending", None, ["lamp-brass", "mug-blue", "mug-blue"], "card_alice"),
    ("#W1003", "alice", "delivered", 3, ["kettle-white", "mug-red"], "gift_card_alice"),
    ("#W1004", "alice", "delivered", 75, ["lamp-green"], "paypal_alice"),
    ("#W1005", "alice", "pending", None, ["kettle-white"], "gift_card_alice"),
    ("#W2001", "bob", "pending", None, ["espresso-black"], "card_bob"),
    ("#W2002", "bob", "processed", None, ["kettle-copper"], "card_bob"),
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
    """The shop as the contents of tau-bench's three files."""
    users = {
        user: {
            "name": {"first_name": user.title(), "last_name": "Example"},
            "email": f"{user}@example.com",
            "address": _address(user),
            "payment_methods": {method_id: dict(method) for method_id, method in methods.items()},
        }
        for user, methods in _METHODS.items()
    }
    products: dict[str, Any] = {}
    sold: dict[str, Any] = {}
    for name, prices in _CATALOGUE.items():
        for item_id, price in prices.items():
            product_id, finish = item_id.split("-")
            item = {"item_id": item_id, "price": price, "options": {"finish": finish}}
            product = products.setdefault(product_id, {"name": name, "variants": {}})
            product["variants"][item_id] = {**item, "available": item_id not in _SOLD_OUT}
            sold[item_id] = {**item, "name": name, "product_id": product_id}
    orders = {}
    for order_id, user, status, days, item_ids, method_id in _ORDERS:
        total = round(sum(sold[item_id]["price"] for item_id in item_ids), 2)
        orders[order_id] = {
            "order_id": order_id,
            "user_id": user,
            "status": status,
            "address": _address(user),
            "items": [dict(sold[item_id]) for item_id in item_ids],
            "payment_history": [{"transaction_type": "payment", "amount": total, "payment_method_id": method_id}],
            "delivered_at": None if days is None else (datetime.now(UTC) - timedelta(days)).isoformat(),
        }
    return {"users": users, "products": products, "orders": orders}


def rows() -> files.Rows:
    return files.rows(**documents())
