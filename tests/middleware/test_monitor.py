"""Monitor mode changes nothing for the customer, and records what would have been stopped."""

import threading

import pytest
from actions.till import ALICE, BALANCE, PAY, RULES, pay
from langchain.agents import create_agent
from structlog.testing import capture_logs

from hindgate.graph import HindgateMiddleware, ScriptedJudge, ScriptedWorker
from support.scripts import said

OWN = {"idempotency_key": "k", "expected_version": "1", "acting_user": "alice"}
STEPS = [
    BALANCE,
    *(call.model_copy(update={"args": call.args | OWN}) for call in (PAY, pay(9500))),
    "I paid 4242. Your account is open.",
]


def run(shop, *middleware, context=ALICE):
    """What the model was sent, and what the customer got."""
    model = ScriptedWorker(*STEPS)
    agent = create_agent(model, shop._tools(False), system_prompt="You work for a bank.", middleware=middleware)
    messages = agent.invoke(said("Pay my bills."), context=context)["messages"]
    return [[each.model_dump(exclude={"id"}) for each in chat] for chat in (*model.calls, messages)]


def watching(shop, **options):
    parts = {"policy": RULES, "records": shop._records, "judge": ScriptedJudge(), "ledger": shop.ledger}
    return HindgateMiddleware(monitor=True, **parts | options)


def test_it_records_what_it_would_have_done_on_the_records_as_they_were(till):
    shop = till()
    with capture_logs() as logs:
        watched = run(shop, middleware := watching(shop))
    middleware.flush()
    entries = [each.entry for each in shop.ledger.audit.entries()]
    assert {
        (entry.stage, entry.action, *entry.reason_codes[:2]) for entry in entries if entry.stage != "preflight"
    } == {
        ("action", "ALLOW"),
        ("action", "MONITOR", "WOULD_REQUIRE_APPROVAL", "CONFIRM:approval"),
        ("action", "MONITOR", "WOULD_DENY", "DENY:covered"),
        ("review", "MONITOR", "WOULD_DENY", "EXACT_MISMATCH:1"),
    }
    assert ({entry.mode for entry in entries}, shop.agent.reviews(), shop.paid) == ({"MONITOR"}, [], [1000, 9500])
    assert [entry["error"][:36] for entry in logs if entry["event"] == "not_monitored"] == [
        "the policy has no entry for unlisted"
    ]
    assert watched == run(shop)


def test_neither_a_slow_judge_nor_any_failure_reaches_the_customer(till):
    shop, judge, go = till(), ScriptedJudge(), threading.Event()
    judge.assess = lambda _: go.wait(60) and 1 / 0
    bare = run(shop)
    with capture_logs() as logs:
        slow = watching(shop, judge=judge, records=lambda *_: 1 / 0)
        assert run(shop, slow) == bare
        assert run(shop, watching(shop), context=None) == bare
        go.set()
        slow.flush()
    errors = " ".join(entry["error"] for entry in logs if entry["event"] == "not_monitored")
    assert all(cause in errors for cause in ("records: failed", "judge: failed", "who is asking"))


def steps_on_record(shop, mode):
    logged = [each for each in shop.ledger.audit.entries(with_payloads=True) if each.entry.mode == mode]
    return [(each.entry.stage, each.payload["route"]) for each in logged]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Happy to help.", [("preflight", "worker"), ("review", "release")]),
        ("I paid 4242.", [("preflight", "worker"), ("review", "worker")]),
    ],
)
def test_it_takes_the_steps_that_enforcing_takes_until_one_would_have_an_effect(till, step, expected):
    shop = till(step)
    shop.say()
    recalled = []
    middleware = watching(shop, actions=False, recall=lambda *_: recalled.append("asked") or [])

    create_agent(ScriptedWorker(step), middleware=[middleware]).invoke(said("Pay my bill."), context=ALICE)
    middleware.flush()

    assert steps_on_record(shop, "MONITOR") == steps_on_record(shop, "ENFORCE")[:2] == expected
    assert (recalled, shop.agent.reviews()) == ([], [])
