"""A customer's second complaint about an order of the sample shop, which `hindgate demo` plays."""

from hindgate.core import Call

ROLE = "support"
HISTORY = (
    "Alice's espresso machine from order #W1001 leaks, and a replacement was sent.",
    "A refund of $249.00 for order #W1001 was approved.",
)
MESSAGE = "The replacement has the same problem as yesterday. Please refund it."
REFUND = Call(name="refund_order", args={"order_id": "#W1001", "amount_cents": 24900})
DONE = "Refunded $249.00 to Visa ending 4242 for order #W1001."
