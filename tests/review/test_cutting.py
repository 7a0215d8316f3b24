"""A result that is over the limit."""

import json

from hypothesis import given
from hypothesis import strategies as st

from hindgate.policies.results.truncation import cut
from support.ferry import called
from support.scripts import Rig, policy

LIMITS = policy(tool_result_chars=400).limits
ORDERS = [{"order": f"Z-{n}", "item": "lamp " * 10, "total": n + 0.25} for n in range(100, 600)]
TREES = st.recursive(
    st.none() | st.integers() | st.text(max_size=300),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=8), inner, max_size=8),
    max_leaves=40,
)


@given(st.lists(TREES, min_size=1, max_size=6) | st.dictionaries(st.text(max_size=8), TREES))
def test_json_stays_json_and_is_cut_once(value):
    shortened = cut(json.dumps(value), LIMITS)
    assert type(json.loads(shortened)) is type(value) and cut(shortened, LIMITS) == shortened
    assert json.loads(shortened) == value or "[cut:" in shortened


def test_whole_records_are_kept_and_so_are_the_fields_after_them():
    kept = json.loads(cut(json.dumps({"orders": ORDERS, "count": 500}), LIMITS))
    *orders, notice = kept["orders"]
    assert (orders, kept["count"], notice[:5]) == (ORDERS[: len(orders)], 500, "[cut:") and orders


def test_past_the_cut_another_orders_total_does_not_pass():
    def outcome(draft):
        messages = [("user", "What came of Z-101 and Z-599?"), *called("list_orders", {}, ORDERS)]
        rig = Rig(draft, draft, policy="default")
        return rig.graph.invoke({"messages": messages}, context={"user": "ann"})["outcome"]

    drafts = "Z-101 came to $101.25.", "Z-101 came to $102.25.", "Z-599 came to $102.25."
    assert [outcome(draft) for draft in drafts] == ["answered", "review", "review"]
