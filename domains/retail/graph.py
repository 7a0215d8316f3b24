"""The graph with the shop's tools, records and rules plugged in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hindgate.core import ConfigError, Entry, Review
from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.tools import TOOL_NAMES, tools
from hindgate.graph import Policy, build_graph, load_policy


def load_rules(policy: str | Path | Policy | None = None) -> Policy:
    """The shop's policy. `policy` is a file that adds to its rules, or changes them."""
    rules = load_policy(Path(__file__).with_name("policy.toml"))
    return rules if policy is None or policy in ("default", "retail") else load_policy(policy, base=rules)


def build(shop: Shop, policy: str | Path | Policy | None = None, **parts: Any) -> Any:
    """The shop's graph, for `Agent`. `policy` adds to the shop's rules or changes them; `parts` go to `build_graph`."""
    return build_graph(tools=tools(shop), records=shop.record, policy=load_rules(policy), **parts)


def owns(review: Review) -> bool:
    """Whether the review comes from the shop's graph."""
    return any(action.call.name in TOOL_NAMES for action in review.case.actions)


def policy_chooser(source: str) -> Callable[[Entry], Policy]:
    """Which policy to replay an entry under, when one ledger holds the shop's decisions and a plain graph's.

    For the shop's, the file `source` is laid over its rules.
    """
    for_shop = load_rules(source)
    try:
        plain = load_policy(source)
    except ConfigError:  # it changes the shop's rules, and means nothing without them
        plain = load_policy()

    def policy_for(entry: Entry) -> Policy:
        in_shop = entry.tool_name in TOOL_NAMES or entry.policy_version.startswith(("retail@", for_shop.version))
        return for_shop if in_shop and entry.tool_name not in plain.tools else plain

    return policy_for
