"""What a user, a product and an order must look like in the shop's JSON files."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

MAX_TEXT_CHARS = 200
_FLOAT_ERROR = Decimal("1e-6")


def _require_whole_cents(dollars: Decimal) -> Decimal:
    """Return the amount unchanged, or raise `ValueError` if it has a fraction of a cent."""
    if abs(dollars - round(dollars, 2)) > _FLOAT_ERROR:
        raise ValueError("must be a whole number of cents")
    return dollars


def to_cents(dollars: Decimal) -> int:
    return round(dollars * 100)


Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS, pattern=r"^[^\x00-\x1f]*$")]  # no control characters
Name = Annotated[Text, Field(min_length=1)]
Dollars = Annotated[Decimal, Field(ge=0, le=10**9), AfterValidator(_require_whole_cents)]


class Address(BaseModel):
    address1: Name
    address2: Text
    city: Name
    state: Text
    country: Name
    zip: Text


class PaymentMethod(BaseModel):
    """A way that a user can pay. Only a gift card has a `balance`."""

    source: Literal["credit_card", "paypal", "gift_card"]
    brand: Text = "card"
    last_four: Text = ""
    balance: Dollars | None = None

    @model_validator(mode="after")
    def _require_balance_for_gift_cards_only(self) -> Self:
        """Raise `ValueError` if a gift card has no balance, or another method has one."""
        is_gift_card = self.source == "gift_card"
        has_balance = self.balance is not None
        if is_gift_card != has_balance:
            raise ValueError("a gift card needs a balance, and no other method has one")
        return self

    def label(self, method_id: str) -> str:
        """Return the name that a customer is shown: "Visa ending 4242", or "PayPal alice"."""
        if self.source == "credit_card" and self.last_four:
            return f"{self.brand.title()} ending {self.last_four}"
        return method_id.replace("_", " ").replace("paypal", "PayPal")


class PersonName(BaseModel):
    first_name: Text
    last_name: Text


class User(BaseModel):
    name: PersonName
    email: Text
    address: Address
    payment_methods: dict[Name, PaymentMethod]


class Variant(BaseModel):
    """One form in which a product is on sale, such as the kettle in copper."""

    options: dict[Text, Text]
    available: bool
    price: Dollars


class Product(BaseModel):
    name: Name
    variants: dict[Name, Variant]


class Item(BaseModel):
    """One unit in an order, as it was sold. `item_id` is the id of its variant."""

    name: Name
    product_id: Name
    item_id: Name
    price: Dollars
    options: dict[Text, Text]


class Payment(BaseModel):
    transaction_type: Literal["payment", "refund"]
    amount: Dollars
    payment_method_id: Name

    @property
    def signed_cents(self) -> int:
        """Return the amount in cents, negative for a refund."""
        if self.transaction_type == "refund":
            return to_cents(-self.amount)
        return to_cents(self.amount)


class Order(BaseModel):
    order_id: Name
    user_id: Name
    status: Literal[
        "pending", "pending (item modified)", "processed", "delivered", "cancelled", "return requested",
        "exchange requested",
    ]  # fmt: skip
    address: Address
    items: list[Item]
    payment_history: list[Payment]
    fulfillments: list[dict[Text, list[Text]]] = []
    replaced_item_ids: list[Name] = []
    delivered_at: AwareDatetime | None = None
