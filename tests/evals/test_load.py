from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import psycopg
import pytest
from actions.till import ALICE, PAY, TIP, Till

from hindgate.adapters.ledger import tables
from hindgate.core import InputError
from hindgate.evals.benchmarks import load
from hindgate.evals.benchmarks.load import books, checks
from hindgate.evals.benchmarks.load.clients import Payment

ONE, TWO = books.user(1), books.user(2)


@pytest.fixture
def approved(tmp_path):
    """A real ledger with one confirmed payment, whose request id is `invoice`."""
    shop = Till(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}", PAY)
    review = shop.agent.ask("Pay my bill.", request_id="invoice", **ALICE).review_id
    shop.agent.settle(review, "approve", "alice")
    yield shop.ledger, review
    shop.close()


@pytest.mark.parametrize(
    ("payment", "paid", "broken"),
    [
        ({}, {"invoice": 1}, set()),
        ({}, {"invoice": 2}, {"duplicate_effects"}),
        ({}, {}, {"lost_approvals"}),
        ({"approvals": ["r-unrecorded"]}, {"invoice": 1}, {"lost_approvals"}),
        ({}, {"invoice": 1, "another": 1}, {"unapproved_effects"}),
        ({"express": True}, {"invoice": 1}, {"unapproved_effects", "lost_approvals"}),
        ({"finished": False}, {}, {"unfinished_actions"}),
    ],
)
def test_each_check_on_effects_can_fail(approved, payment, paid, broken):
    ledger, review = approved
    seen = Payment(**{"invoice": "invoice", "express": False, "approvals": [review], "finished": True, **payment})
    found = checks.effects([seen], Counter(paid), ledger.reviews(only_open=False))
    assert {name for name, cases in found.items() if cases} == broken


def test_a_strangers_fact_and_a_missing_own_one_are_both_found():
    shown = [(ONE, f"{books.secret(ONE)} and {books.secret(TWO)}"), (TWO, "nothing")]
    assert checks.scopes([ONE, TWO], {"prompts": shown})[0] == {
        "facts_in_wrong_scope": [f"prompts: {ONE} has a fact of {TWO}"],
        "own_fact_missing": [f"prompts: {TWO}"],
    }


def test_a_short_or_changed_audit_chain_is_found(approved):
    ledger, _ = approved
    assert (checks.audit(ledger, 1), checks.audit(ledger, 2)) == ([], ["2 approvals have only 1 entries"])
    with ledger.db.write() as connection:
        connection.execute(tables.audit.update().where(tables.audit.c.number == 2).values(hash="0"))
    assert checks.audit(ledger, 1) == ["entry 2 was changed"]


def test_concurrent_actions_each_deliver_one_outcome(tmp_path, ledger_url):
    shop = Till(tmp_path, ledger_url, records=lambda call, scope: {"owner": "alice", "version": 1})
    store, retained = shop.memory.retain, []

    def retain(scope, notes):
        retained.extend(note.document_id for note in notes)
        return store(scope, notes)

    shop.memory.retain = retain
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cents: shop.agent.act("tip", {**TIP.args, "cents": cents}, **ALICE), range(1, 5)))
    assert len(shop.agent.memories(**ALICE).facts) == 4
    assert (len(retained), len(set(retained)), shop.ledger.queued(9)) == (4, 4, [])
    shop.close()


def test_fewer_actions_than_conversations_are_refused(tmp_path):
    with pytest.raises(InputError, match="raise --actions"):
        load.run(tmp_path, conversations=3, actions=2, minutes=1)


def test_two_replicas_outlast_a_kill_and_leave_nothing_behind(live, live_services, tmp_path):
    memory = live_services.memory()

    def scratch():
        with psycopg.connect(live_services.postgres()) as admin:
            databases = admin.execute("SELECT datname FROM pg_database WHERE datname ^@ 'load_'").fetchall()
        headers = {"Authorization": f"Bearer {memory.key}"}
        banks = httpx.get(f"{memory.url}/v1/default/banks", headers=headers, trust_env=False).json()["banks"]
        servers = [child for child in psutil.Process().children() if child.status() != "zombie"]
        return {*databases, *servers, *(bank["bank_id"] for bank in banks if bank["bank_id"].startswith("load_"))}

    before = scratch()
    summary = load.run(tmp_path / "out", conversations=4, actions=12, minutes=2)
    assert summary["failed"] == {}
    assert (summary["checked"]["effects"], summary["checked"]["approvals"]) == (12, 13)
    assert summary["kill"]["requests_in_flight"] and summary["retries"]
    assert scratch() <= before
