import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.tools import ToolException
from sqlalchemy import text

from hindgate.core import Call, ConfigError, InputError, Scope
from hindgate.domains import retail
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker

ALICE = Scope(user="alice", project="default")
REFUND = Call(name="refund_order", args={"order_id": "#W1001", "amount_cents": 500})


@pytest.mark.parametrize("same_key", [True, False])
def test_writes_that_race_on_one_version_have_one_effect(ledger_url, same_key):
    shop = retail.Shop(ledger_url)
    shop.load(retail.sample.rows())
    version = shop.record(REFUND, ALICE)["version"]
    keys = ["key" if same_key else f"key-{n}" for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        attempts = [pool.submit(shop.write, REFUND, "alice", key, version) for key in keys]
    assert shop.record(REFUND, ALICE)["refunded"] == 500
    assert sum(isinstance(attempt.exception(), ToolException) for attempt in attempts) == (0 if same_key else 5)
    assert [shop.receipt(key) for key in keys] == [None if a.exception() else a.result() for a in attempts]
    shop.engine.dispose()


def test_one_yes_covers_two_writes_on_one_order(shop):
    second = Call(name="refund_order", args={"order_id": "#W1001", "amount_cents": 600})
    worker = ScriptedWorker([REFUND, second], "Happy to help.")
    agent = Agent(retail.build(shop, worker=worker, judge=ScriptedJudge(), memory=ScriptedMemory()))
    agent.ask("Refund $5 and $6 on #W1001.", user="alice", thread_id="t")
    reply = agent.ask("yes", user="alice", thread_id="t")
    assert (reply.outcome, shop.record(REFUND, ALICE)["refunded"]) == ("answered", 1100)


def test_lookups_show_only_the_customers_own_data(shop):
    agent = Agent(retail.build(shop, memory=ScriptedMemory()))
    profile = agent.act("get_user_details", {}, user="bob").text
    assert [order["id"] for order in json.loads(profile)["orders"]] == ["#W2001", "#W2002"]
    assert "alice" not in profile + agent.act("find_user_id_by_email", {"email": "alice@example.com"}, user="bob").text
    assert '"bob"' in agent.act("find_user_id_by_email", {"email": "Bob@example.com"}, user="bob").text
    assert "$54.00" in agent.act("get_product_details", {"product_id": "kettle"}, user="bob").text


def test_a_shop_of_a_later_format_is_refused(shop):
    with shop.engine.begin() as db:
        db.execute(text("UPDATE retail_format SET version = 2"))
    with pytest.raises(ConfigError, match="format 2"):
        retail.Shop(shop.url)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("orders", "}}", "}", "not valid JSON"),
        ("orders", '"#W1002": {', '"#W1001": {', "'#W1001' appears twice"),
        ("orders", '"price": 249', '"price": 249.005', "items.0.price: must be a whole number of cents"),
        ("orders", '"amount": 249', '"amount": NaN', "amount"),
        ("orders", '"pending"', '"lost"', "'#W1002': status"),
        ("orders", '"user_id": "bob"', '"user_id": "carol"', "'carol' is not in users.json"),
        ("orders", '"card_bob"', '"card_alice"', "not among its user's payment_methods"),
        ("orders", '"payment"', '"refund"', "more was refunded"),
        ("users", '"balance": 25', '"balance": -1', "balance"),
        ("users", ', "balance": 25', "", "a gift card needs a balance"),
        ("products", '"mug-red": {', '"lamp-green": {', "in two products"),
    ],
)
def test_a_malformed_records_file_is_named_with_its_fault(db_folder, file, old, new, message):
    path = db_folder / f"{file}.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{file}.json.*{message}"):
        retail.files.read(db_folder)
