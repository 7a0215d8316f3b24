"""Builds hindgate's graph with the shop's tools, records and rules plugged in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from hindgate.core import ConfigError, Entry, Review
from hindgate.domains.retail.shop import Shop
from hindgate.domains.retail.tools import TOOL_NAMES, build_tools
from hindgate.graph import Policy, build_graph, load_policy


def load_rules(policy: str | Path | Policy | None = None) -> Policy:
    """Return the shop's policy, with any rules that `policy` adds or changes.

    None, "default" and "retail" all mean the shop's rules as they are.
    """
    shop_policy = load_policy(Path(__file__).with_name("policy.toml"))
    if policy in (None, "default", "retail"):
        return shop_policy
    return load_policy(policy, base=shop_policy)


def build(shop: Shop, policy: str | Path | Policy | None = None, **parts: Any) -> Any:
    """Return the shop's compiled graph, to give to `Agent`.

    Args:
        policy: Adds to the shop's rules, or changes them.
        parts: Passed on to `build_graph`, such as `worker` or `ledger`.
    """
    return build_graph(tools=build_tools(shop), records=shop.record, policy=load_rules(policy), **parts)


def owns(review: Review) -> bool:
    """Return whether a review comes from the shop's graph: it has a call of a shop's tool."""
    return any(action.call.name in TOOL_NAMES for action in review.case.actions)


def policy_chooser(source: str) -> Callable[[Entry], Policy]:
    """Return a function that gives the policy to replay an audit entry under.

    One ledger may hold the shop's decisions and a plain graph's. The shop's get the policy file
    `source` laid over the shop's rules. The others get `source` alone. If it cannot stand alone,
    they get the default policy.
    """
    shop_policy = load_rules(source)
    try:
        plain_policy = load_policy(source)
    except ConfigError:  # it changes the shop's rules, and means nothing without them
        plain_policy = load_policy()

    def policy_for(entry: Entry) -> Policy:
        """Return the shop's policy for one of the shop's decisions, and else the plain one."""
        if entry.tool_name in plain_policy.tools:
            return plain_policy
        has_shop_version = entry.policy_version.startswith(("retail@", shop_policy.version))
        if entry.tool_name in TOOL_NAMES or has_shop_version:
            return shop_policy
        return plain_policy

    return policy_for
