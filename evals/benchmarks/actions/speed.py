"""Times the exact checks, records included, in a shop as given and in one padded with copies."""

import itertools
import math
import statistics
import time
from collections.abc import Sequence
from typing import Any

from hindgate.core import Call
from hindgate.domains import retail
from hindgate.domains.retail import files, tables
from hindgate.evals.scratch import Scratch
from hindgate.graph import Agent


def _padded(records: files.Rows, size: int) -> files.Rows:
    """Return a larger shop to time: all orders and payments copied, to at least `size` orders."""
    orders = list(records[tables.orders])
    payments = list(records[tables.payments])
    for copy in range(1, math.ceil(size / len(orders))):
        orders += [{**order, "id": f"{order['id']}-{copy}"} for order in records[tables.orders]]
        payments += [{**payment, "order_id": f"{payment['order_id']}-{copy}"} for payment in records[tables.payments]]
    return {**records, tables.orders: orders, tables.payments: payments}


def measure(
    records: files.Rows, calls: Sequence[tuple[str, Call]], size: int, scratch: Scratch
) -> list[dict[str, Any]]:
    """Return the median time to check each (user, call), in the shop and in one of `size` orders.

    The two shops take turns, so that a busy machine slows both alike.
    """
    shops: list[tuple[int, Agent, list[float]]] = []
    for name, rows in (("given", records), ("padded", _padded(records, size))):
        shop = retail.Shop(scratch.database_url(name))
        orders = shop.load(rows)["orders"]
        shops.append((orders, Agent(retail.build(shop, ledger=scratch.database_url())), []))
    for (user, call), (_, agent, times) in itertools.product(calls, shops):
        started = time.perf_counter()
        agent.preview(call.name, call.args, user=user)
        times.append((time.perf_counter() - started) * 1000)
    return [
        {"orders": orders, "calls": len(times), "median_ms": round(statistics.median(times), 2)}
        for orders, _, times in shops
    ]
