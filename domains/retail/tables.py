"""The shop's tables. Money is in integer cents, and times are ISO 8601 text with an offset."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, CheckConstraint, Column, ForeignKey, Integer, MetaData, Table, Text

FORMAT = 1
metadata = MetaData()


def _required(name: str, *details: Any, index: bool = False) -> Column[Any]:
    """Return a column that cannot be null. `details` are its type and any foreign key."""
    return Column(name, *details, nullable=False, index=index)


stored_format = Table("retail_format", metadata, Column("version", Integer, primary_key=True))

customers = Table(
    "retail_customers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("first_name", Text),
    _required("last_name", Text),
    _required("email", Text),
    _required("address", JSON),
)

methods = Table(
    "retail_payment_methods",
    metadata,
    Column("user_id", Text, ForeignKey(customers.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    _required("source", Text),
    _required("label", Text),
    Column("balance", BigInteger, CheckConstraint("balance >= 0")),  # gift cards only
)

products = Table("retail_products", metadata, Column("id", Text, primary_key=True), _required("name", Text))

variants = Table(
    "retail_variants",
    metadata,
    Column("item_id", Text, primary_key=True),
    _required("product_id", Text, ForeignKey(products.c.id), index=True),
    _required("options", JSON),
    _required("price", BigInteger),
    _required("available", Boolean),
)

orders = Table(
    "retail_orders",
    metadata,
    Column("id", Text, primary_key=True),
    _required("user_id", Text, ForeignKey(customers.c.id), index=True),
    _required("status", Text),
    _required("address", JSON),
    _required("items", JSON),  # as they were sold, whatever the catalogue says later
    _required("fulfillments", JSON),
    _required("replaced_item_ids", JSON),
    Column("delivered_at", Text),
    Column("request", JSON),  # why it was cancelled, or the return or exchange that it waits for
)

payments = Table(
    "retail_payments",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("order_id", Text, ForeignKey(orders.c.id), index=True),
    _required("method_id", Text),
    _required("amount", BigInteger),  # a refund is negative
)

receipts = Table(
    "retail_receipts",
    metadata,
    Column("idempotency_key", Text, primary_key=True),
    _required("result", Text),
)

RECORDS = (customers, methods, products, variants, orders, payments)
"""What a load replaces, each table after those that it refers to."""
