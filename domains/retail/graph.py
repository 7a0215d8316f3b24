"""The graph with the shop's tools, records and rules plugged in."""

from pathlib import Path
from typing import Any

from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.tools import tools
from hindgate.graph import Policy, build_graph, load_policy


def build(shop: Shop, policy: str | Path | Policy | None = None, **parts: Any) -> Any:
    """`policy` is a file that adds to or replaces the shop's rules. `parts` go to `build_graph`."""
    rules = load_policy(Path(__file__).with_name("policy.toml"))
    if policy not in (None, "default"):
        rules = load_policy(policy, base=rules)
    return build_graph(tools=tools(shop), records=shop.record, policy=rules, **parts)
