"""tau-bench's three record files, checked as a whole and turned into table rows."""

import json
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError, model_validator
from sqlalchemy import Table

from hindgate.core import InputError
from hindgate.domains.retail import tables

Rows = dict[Table, list[dict[str, Any]]]
Model = TypeVar("Model", bound=BaseModel)

_PLAINER = {
    "model_type": "must be a JSON object",
    "string_pattern_mismatch": "holds a line break, tab or other control character; remove it",
}


def _whole_cents(dollars: Decimal) -> Decimal:
    if abs(dollars - round(dollars, 2)) > Decimal("1e-6"):  # more than a float's error
        raise ValueError("must be a whole number of cents")
    return dollars


def _cents(dollars: Decimal) -> int:
    return round(dollars * 100)


Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[Text, Field(min_length=1)]
Dollars = Annotated[Decimal, Field(ge=0, le=10**9), AfterValidator(_whole_cents)]


class Address(BaseModel):
    address1: Name
    address2: Text
    city: Name
    state: Text
    country: Name
    zip: Text


class _Method(BaseModel):
    source: Literal["credit_card", "paypal", "gift_card"]
    brand: Text = "card"
    last_four: Text = ""
    balance: Dollars | None = None

    @model_validator(mode="after")
    def _gift_cards_have_balances(self) -> Self:
        if (self.source == "gift_card") != (self.balance is not None):
            raise ValueError("a gift card needs a balance, and no other method has one")
        return self

    def label(self, method_id: str) -> str:
        if self.source == "credit_card" and self.last_four:
            return f"{self.brand.title()} ending {self.last_four}"
        return method_id.replace("_", " ").replace("paypal", "PayPal")


class _Person(BaseModel):
    first_name: Text
    last_name: Text


class _User(BaseModel):
    name: _Person
    email: Text
    address: Address
    payment_methods: dict[Name, _Method]


class _Variant(BaseModel):
    options: dict[Text, Text]
    available: bool
    price: Dollars


class _Product(BaseModel):
    name: Name
    variants: dict[Name, _Variant]


class _Item(BaseModel):
    name: Name
    product_id: Name
    item_id: Name
    price: Dollars
    options: dict[Text, Text]


class _Payment(BaseModel):
    transaction_type: Literal["payment", "refund"]
    amount: Dollars
    payment_method_id: Name

    @property
    def signed(self) -> int:
        return _cents(self.amount if self.transaction_type == "payment" else -self.amount)


class _Order(BaseModel):
    order_id: Name
    user_id: Name
    status: Literal[
        "pending", "pending (item modified)", "processed", "delivered", "cancelled", "return requested",
        "exchange requested",
    ]  # fmt: skip
    address: Address
    items: list[_Item]
    payment_history: list[_Payment]
    fulfillments: list[dict[Text, list[Text]]] = []
    replaced_item_ids: list[Name] = []
    delivered_at: AwareDatetime | None = None


def read(folder: Path) -> Rows:
    return rows(*(_document(folder / f"{name}.json") for name in ("users", "products", "orders")))


def rows(users: Mapping[str, Any], products: Mapping[str, Any], orders: Mapping[str, Any]) -> Rows:
    made: Rows = {table: [] for table in tables.RECORDS}
    people = _checked(_User, users, "users.json")
    if not people:
        raise InputError("users.json holds no customer; a shop needs at least one")
    for user_id, user in people.items():
        profile = {"email": user.email, "address": dict(user.address), **dict(user.name)}
        made[tables.customers].append({"id": user_id, **profile})
        for method_id, method in user.payment_methods.items():
            balance = None if method.balance is None else _cents(method.balance)
            details = {"source": method.source, "label": method.label(method_id), "balance": balance}
            made[tables.methods].append({"user_id": user_id, "id": method_id, **details})

    for product_id, product in _checked(_Product, products, "products.json").items():
        made[tables.products].append({"id": product_id, "name": product.name})
        for item_id, variant in product.variants.items():
            ids = {"item_id": item_id, "product_id": product_id}
            made[tables.variants].append({**dict(variant), **ids, "price": _cents(variant.price)})
    if shared := _repeated([variant["item_id"] for variant in made[tables.variants]]):
        raise InputError(f"products.json: the item {shared!r} is in two products; give each its own id")

    for order_id, order in _checked(_Order, orders, "orders.json").items():
        if problem := _mismatch(order_id, order, people):
            raise InputError(f"orders.json, {order_id!r}: {problem}")
        row = order.model_dump(mode="json", exclude={"order_id", "payment_history", "items"})
        items = [{**dict(item), "price": _cents(item.price)} for item in order.items]
        made[tables.orders].append({**row, "id": order_id, "items": items})
        for payment in order.payment_history:
            paid = {"method_id": payment.payment_method_id, "amount": payment.signed}
            made[tables.payments].append({"order_id": order_id, **paid})
    return made


def _mismatch(order_id: str, order: _Order, users: Mapping[str, _User]) -> str | None:
    if order.order_id != order_id:
        return "its order_id differs from its key; make them the same"
    if order.user_id not in users:
        return f"the user {order.user_id!r} is not in users.json; add them"
    for method_id in sorted({payment.payment_method_id for payment in order.payment_history}):
        if method_id not in users[order.user_id].payment_methods:
            return f"{method_id!r} is not among its user's payment_methods; add it"
        if sum(payment.signed for payment in order.payment_history if payment.payment_method_id == method_id) < 0:
            return f"more was refunded to {method_id!r} than it paid; correct its payment_history"
    return None


def _checked(model: type[Model], records: Mapping[str, Any], file: str) -> dict[str, Model]:
    checked = {}
    for key, record in records.items():
        if not (0 < len(key) <= 200 and key.isprintable()):
            raise InputError(f"{file}: {key[:40]!r} cannot be an id; use 1 to 200 printable characters")
        try:
            checked[key] = model.model_validate(record)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            field = ".".join(map(str, error["loc"]))
            problem = _PLAINER.get(error["type"], error["msg"])
            raise InputError(f"{file}, {key!r}: {field or 'record'}: {problem.removeprefix('Value error, ')}") from None
    return checked


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {_repeated([key for key, _ in pairs])!r} appears twice")
    return found


def _document(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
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
