"""The shop as LangChain tools. Names and arguments follow tau-bench, where it has the tool."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, StructuredTool
from pydantic import Field, create_model

from hindgate.core import Call
from hindgate.domains.retail.schemas import Address, Name
from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.writes import WRITES

# Arguments that several tools share, each as a name and its type.
_ORDER = {"order_id": Annotated[Name, Field(description="With its leading #, such as #W1001.")]}
_METHOD = {"payment_method_id": Annotated[Name, Field(description="An id from get_user_details.")]}
_ITEMS = {"item_ids": Annotated[list[Name], Field(min_length=1, max_length=100, description="An id for each unit.")]}
_NEW_ITEMS = {
    "new_item_ids": Annotated[list[Name], Field(max_length=100, description="One for each of item_ids, in order.")],
}
_ADDRESS = {name: Annotated[str, *field.metadata] for name, field in Address.model_fields.items()}

# By name, each tool's description and arguments, as the model is shown them.
_TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "get_user_details": ("The customer's profile, payment methods and orders.", {"user_id": (Name, "")}),
    "get_order_details": ("One of the customer's orders: status, items and payments.", _ORDER),
    "get_product_details": ("A product's variants, with prices and availability.", {"product_id": Name}),
    "get_item_details": ("One variant of a product.", {"item_id": Name}),
    "list_all_product_types": ("The names and ids of all products.", {}),
    "find_user_id_by_email": ("The customer's id, if this email is theirs.", {"email": Name}),
    "find_user_id_by_name_zip": (
        "The customer's id, if this name and zip code are theirs.",
        {"first_name": Name, "last_name": Name, "zip": Name},
    ),
    "cancel_pending_order": (
        "Cancel a pending order and refund it.",
        {**_ORDER, "reason": Annotated[Name, Field(description='"no longer needed" or "ordered by mistake".')]},
    ),
    "modify_pending_order_address": ("Change where a pending order goes.", _ORDER | _ADDRESS),
    "modify_pending_order_payment": ("Pay for a pending order with another method.", _ORDER | _METHOD),
    "modify_pending_order_items": (
        "Swap items in a pending order for other variants. After this it cannot be changed or cancelled.",
        _ORDER | _ITEMS | _NEW_ITEMS | _METHOD,
    ),
    "modify_user_address": ("Change the customer's default address.", {"user_id": Name, **_ADDRESS}),
    "return_delivered_order_items": ("Return items from a delivered order, once.", _ORDER | _ITEMS | _METHOD),
    "exchange_delivered_order_items": (
        "Exchange items from a delivered order for other variants, once.",
        _ORDER | _ITEMS | _NEW_ITEMS | _METHOD,
    ),
    "refund_order": (
        "Refund part or all of a delivered order, to where the money came from.",
        {**_ORDER, "amount_cents": Annotated[int, Field(gt=0, le=10**12, description="$12.50 is 1250.")]},
    ),
    "send_replacement": ("Replace a faulty item from a delivered order, free.", {**_ORDER, "item_id": Name}),
}
TOOL_NAMES = frozenset(_TOOLS)


def build_tools(shop: Shop) -> list[BaseTool]:
    """Return all of the shop's tools, working on this shop's database."""
    return [_build_tool(shop, name) for name in _TOOLS]


def _build_tool(shop: Shop, name: str) -> BaseTool:
    """Return the LangChain tool of this name, which reads or writes the shop's database.

    The gate fills in `acting_user`, and for a write `idempotency_key` and `expected_version`. The
    model never sees them.
    """

    def look_up(acting_user: str, **args: Any) -> str:
        return shop.look_up(Call(name=name, args=args), acting_user)

    def write(acting_user: str, idempotency_key: str, expected_version: str, **args: Any) -> str:
        return shop.write(Call(name=name, args=args), acting_user, idempotency_key, expected_version)

    description, model_arguments = _TOOLS[name]
    arguments: dict[str, Any] = {**model_arguments, "acting_user": str}
    if name in WRITES:
        arguments |= {"idempotency_key": str, "expected_version": str}
    schema = create_model(name, **arguments)
    if name not in WRITES:
        return StructuredTool(name=name, description=description, args_schema=schema, func=look_up)
    metadata = {"reconcile": shop.receipt}  # lets the gate ask, after a crash, whether a write ran
    return StructuredTool(name=name, description=description, args_schema=schema, func=write, metadata=metadata)
