"""The graph with the shop's tools, records and rules plugged in."""

from pathlib import Path
from typing import Any

from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.tools import tools
from hindgate.graph import Policy, build_graph, load_policy


def load_rules(policy: str | Path | Policy | None = None) -> Policy:
    """The shop's policy. `policy` is a file that adds to its rules, or changes them."""
    rules = load_policy(Path(__file__).with_name("policy.toml"))
    return rules if policy is None or policy in ("default", "retail") else load_policy(policy, base=rules)


def build(shop: Shop, policy: str | Path | Policy | None = None, **parts: Any) -> Any:
    """The shop's graph, for `Agent`. `policy` adds to the shop's rules or changes them; `parts` go to `build_graph`."""
    return build_graph(tools=tools(shop), records=shop.record, policy=load_rules(policy), **parts)
