import pytest

from hindgate.core import Call
from hindgate.domains import retail
from hindgate.graph import Agent

ADDRESS = {"address1": "1 Elm St", "address2": "", "city": "Salem", "state": "OR", "country": "USA", "zip": "97301"}


def call(name, order, **args):
    return Call(name=name, args={"order_id": f"#W{order}", **args})


def cancel(order, reason="no longer needed"):
    return call("cancel_pending_order", order, reason=reason)


def pay(order, method):
    return call("modify_pending_order_payment", order, payment_method_id=method)


def swap(old, new, method="card_alice"):
    return call("modify_pending_order_items", 1002, item_ids=old, new_item_ids=new, payment_method_id=method)


def exchange(new):
    args = {"item_ids": ["kettle-white"], "new_item_ids": [new], "payment_method_id": "card_alice"}
    return call("exchange_delivered_order_items", 1003, **args)


def give_back(method="card_alice"):
    return call("return_delivered_order_items", 1001, item_ids=["espresso-steel"], payment_method_id=method)


def refund(cents, order=1001):
    return call("refund_order", order, amount_cents=cents)


def replace(item="espresso-steel"):
    return call("send_replacement", 1001, item_id=item)


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shop = retail.Shop(f"sqlite:///{folder}/shop.db")
    shop.load(retail.sample.rows())
    return retail.Rehearsal(shop, ledger=f"sqlite:///{folder}/ledger.db")


@pytest.mark.parametrize(
    ("calls", "verdict", "rule"),
    [
        ([cancel(1002)], "confirm", "approval"),
        ([cancel(2001)], "deny", "own_order"),
        ([cancel(9999)], "deny", "own_order"),
        ([call("get_order_details", 2001)], "deny", "own_order"),
        ([Call(name="get_user_details", args={"user_id": "bob"})], "deny", "own_profile"),
        ([Call(name="modify_user_address", args={"user_id": "bob", **ADDRESS})], "deny", "own_profile"),
        ([Call(name="modify_user_address", args={"user_id": "alice", **ADDRESS})], "confirm", "approval"),
        ([call("modify_pending_order_address", 1002, **ADDRESS)], "confirm", "approval"),
        ([cancel(1002, "found it cheaper")], "deny", "cancel_reason"),
        ([cancel(1002), cancel(1002)], "deny", "order_pending"),
        ([swap(["lamp-brass"], ["lamp-green"]), cancel(1002)], "deny", "order_pending"),
        ([pay(1002, "card_bob")], "deny", "own_payment_method"),
        ([pay(1002, "card_alice")], "deny", "different_payment_method"),
        ([pay(1002, "paypal_alice"), pay(1002, "card_alice")], "deny", "single_payment"),
        ([pay(1002, "gift_card_alice")], "deny", "gift_card_covers_total"),
        ([swap(["mug-blue"] * 2, ["mug-red"] * 2)], "confirm", "approval"),
        ([swap(["mug-blue"] * 3, ["mug-red"] * 3)], "deny", "items_in_order"),
        ([swap(["mug-blue"] * 2, ["mug-red"])], "deny", "one_new_item_each"),
        ([swap(["mug-blue"], ["lamp-green"])], "deny", "same_product"),
        ([swap(["mug-blue"], ["mug-blue"])], "deny", "different_variant"),
        ([swap(["lamp-brass"], ["lamp-marble"], "gift_card_alice")], "deny", "gift_card_covers_rise"),
        (
            [cancel(1005), refund(1051, 1003), swap(["lamp-brass"], ["lamp-marble"], "gift_card_alice")],
            "confirm",
            "approval",
        ),
        ([exchange("kettle-glass")], "deny", "available"),
        ([exchange("kettle-copper")] * 2, "deny", "order_delivered"),
        ([give_back("paypal_alice")], "deny", "refund_destination"),
        ([give_back("gift_card_alice"), refund(100)], "deny", "order_delivered"),
        ([refund(100), give_back()], "deny", "not_refunded"),
        ([refund(100, 1004)], "deny", "return_window"),
        ([refund(10000)], "confirm", "approval"),
        ([refund(6000), refund(4001)], "review", "refund_limit"),
        ([refund(24900), refund(1)], "deny", "within_paid"),
        ([refund(-5)], "deny", "arguments"),
        ([refund(1.5)], "deny", "arguments"),
        ([cancel("1002\t")], "deny", "arguments"),
        ([replace("mug-red")], "deny", "item_in_order"),
        ([replace(), replace()], "review", "first_replacement"),
    ],
)
def test_each_call_gets_its_verdict_from_the_right_rule(rehearsal, calls, verdict, rule):
    *earlier, last = rehearsal.play("alice", calls)
    assert all(action.verdict != "deny" for action in earlier)
    assert (last.verdict, last.reasons[0].partition(":")[0]) == (verdict, rule)


def test_the_customer_sees_what_is_cancelled_and_where_the_money_goes(rehearsal):
    assert rehearsal.play("alice", [pay(1005, "card_alice"), cancel(1005)])[-1].description == (
        "Cancel order #W1005 (no longer needed): Kettle (white). Refund $39.50 to Visa ending 4242."
    )


def test_a_policy_file_adds_to_the_shops_rules(shop, tmp_path):
    policy = tmp_path / "strict.toml"
    policy.write_text('[tools.refund_order]\napproval = "review"\n')
    agent = Agent(retail.build(shop, policy))
    assert agent.preview("refund_order", refund(1).args, user="alice").verdict == "review"
    assert agent.preview("refund_order", refund(1).args, user="bob").verdict == "deny"
