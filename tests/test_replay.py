"""Every decision is on record, can be decided again, and lends no authority to a later one."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import tool

from hindgate.core import Action, Actor, Call, ConfigError, ProviderError, RuleResult, Scope
from hindgate.domains import retail
from hindgate.governance.replay import operator_labels, replayed
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy
from hindgate.graph.compiled import parts_of
from hindgate.policies.actions import verdicts
from support.cli import hindgate_here

CARD = "4111 1111 1111 1111"
OPERATOR = Actor(name="olga", role="operator")
POLICY = """
[tools.pay]
approval = "allow"
[[action_rules]]
name = "mine"
tools = ["pay"]
require = "record.owner == user"
message = "Not yours."
[[action_rules]]
name = "limit"
tools = ["pay"]
require = "args.cents <= 100"
message = "Too much."
"""


class Desk:
    """A graph with one tool, whose policy can be changed."""

    def __init__(self, folder, extra="", ledger=None):
        self.folder, self.paid, self.now = folder, [], datetime(2026, 5, 1, tzinfo=UTC)
        self.worker, self.judge = ScriptedWorker(), ScriptedJudge()
        (folder / "base.toml").write_text(POLICY)

        @tool
        def pay(cents: int, note: str = "") -> str:
            """Pay."""
            self.paid.append(cents)
            return "Paid."

        self.policy = self.changed(extra)
        memory = ScriptedMemory(["The staging port is 8443."])
        parts = {"tools": [pay], "records": lambda call, scope: {"owner": "ann"}, "clock": lambda: self.now}
        graph = build_graph(
            worker=self.worker, judge=self.judge, memory=memory, policy=self.policy, ledger=ledger, **parts
        )
        self.agent = Agent(graph)
        self.audit = parts_of(self.agent.graph).ledger.audit

    def changed(self, text):
        (self.folder / "new.toml").write_text(f'extends = "base.toml"\n{text}')
        return load_policy(self.folder / "new.toml")

    def ask(self, *steps, message="What is the staging port?", user="ann"):
        self.worker.steps[:] = steps
        return self.agent.ask(message, user=user)

    def pay(self, cents, user="ann", **more):
        return self.ask(
            Call(name="pay", args={"cents": cents, **more}), "Thanks.", message=f"Pay {cents} cents.", user=user
        )

    def entries(self, **filters):
        return list(self.audit.entries(with_payloads=True, **filters))

    def replay(self, text=None):
        policy = self.policy if text is None else self.changed(text)
        return [(r.result, r.was, r.now) for r in replayed(self.entries(), lambda entry: policy)]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@given(st.sampled_from(["allow", "confirm", "review", "deny"]), st.integers(0, 1000), st.floats(0, 1), st.booleans())
def test_no_history_and_no_judge_weakens_a_verdict(verdict, denials, chance, monitor):
    order, policy = ["allow", "confirm", "review", "deny"], load_policy()
    policy = (
        policy.model_copy(update={"gate": policy.gate.model_copy(update={"judge_mode": "monitor"})})
        if monitor
        else policy
    )
    before = verdicts.tighten(Action(call=Call(name="t")), RuleResult(rule="r", verdict=verdict))
    after = verdicts.in_view_of_history(verdicts.judged(before, {"requested": chance}, 0.5, policy), denials, policy)
    assert order.index(after.verdict) >= order.index(verdict)
    assert set(before.rules) <= set(after.rules)


def test_earlier_allows_do_not_permit_a_call_that_breaks_a_rule(desk):
    for cents in (1, 2, 3, 500):
        desk.pay(cents)
    assert desk.paid == [1, 2, 3]


def test_five_recent_denials_send_an_allowed_call_to_an_operator_until_they_age(desk):
    for cents in range(500, 505):
        desk.pay(cents)
    held = desk.pay(5)
    assert (held.outcome, desk.paid) == ("review", [])
    assert len(desk.agent.review(held.review_id).action.precedents) == 5
    desk.worker.steps[:] = ["Thanks."]
    desk.agent.settle(held.review_id, "approve", OPERATOR)
    desk.now += timedelta(days=2)
    desk.pay(6)
    assert desk.paid == [5, 6]


def test_a_strangers_denials_do_not_count_against_a_customer(desk):
    for cents in range(5):
        desk.pay(cents, user="mallory")
    desk.pay(7)
    assert desk.paid == [7]


def test_an_action_whose_decision_cannot_be_recorded_does_not_run(desk):
    with parts_of(desk.agent.graph).ledger.db.write() as connection:
        connection.exec_driver_sql("DROP TABLE hindgate_audit_payloads")
    with pytest.raises(ProviderError, match="ledger"):
        desk.agent.act("pay", {"cents": 5}, user="ann")
    assert desk.paid == []


def test_a_monitored_rule_is_recorded_and_lets_the_call_through(tmp_path):
    desk = Desk(tmp_path, '[[action_rules]]\nname = "limit"\nmode = "monitor"')
    desk.pay(500)
    (logged,) = desk.entries(kind="action")
    assert (desk.paid, logged.entry.action, logged.entry.reason_codes) == ([500], "MONITOR", ("DENY:limit",))


def test_a_monitored_judge_releases_what_it_would_stop_but_invariants_still_hold(tmp_path):
    desk = Desk(tmp_path, '[gate]\njudge_mode = "monitor"')
    assert desk.ask("The staging port is 80.").outcome == "answered"
    assert "EXACT_MISMATCH:1" in desk.entries(action="MONITOR")[0].entry.reason_codes
    assert desk.ask("I have refunded you.", "I have refunded you.").outcome == "review"


def test_ownership_cannot_be_relaxed(desk):
    with pytest.raises(ConfigError, match="ownership"):
        desk.changed('[[action_rules]]\nname = "mine"\nmode = "monitor"')
    (desk.folder / "shop.toml").write_text('[[action_rules]]\nname = "own_payment_method"\nrequire = "true"')
    with pytest.raises(ConfigError, match="ownership"):
        retail.load_rules(desk.folder / "shop.toml")


def test_a_sensitive_value_is_stopped_and_never_recorded(desk):
    assert (
        desk.ask(f"Your card is {CARD}.", f"Your card is {CARD}.", message=f"I pay with {CARD}. Which?").outcome
        == "review"
    )
    desk.pay(5, note="SSN 536-22-1948")
    stored = json.dumps([each.model_dump(mode="json") for each in desk.entries()])
    assert desk.paid == []
    assert "PII_DETECTED:card" in stored
    assert "PII_DETECTED:ssn" in stored
    assert "1111 1111" not in stored
    assert "536-22-" not in stored


def test_the_unchanged_policy_reproduces_every_decision_that_was_not_erased(tmp_path, ledger_url):
    desk = Desk(tmp_path, ledger=ledger_url)
    desk.ask("The staging port is 8443.")
    desk.ask("It is 80.", "The staging port is 8443.")
    held = desk.ask("It is 80.", "It is 81.")
    desk.agent.settle(held.review_id, "reject", OPERATOR)
    desk.ask("I don't know.")
    desk.ask(f"It is {CARD}.", f"It is {CARD}.")
    desk.ask([Call(name="nope"), Call(name="pay", args={"cents": "x"})], "Thanks.", message="Pay it.")
    for cents in (5, 5, 500, 501, 502, 503, 6):
        desk.pay(cents)
    desk.pay(5, note=CARD)
    desk.pay(5, user="bob")
    assert {result for result, _, _ in desk.replay()} == {"same"}
    assert {"answered", "revise", "review", "clarify", "allow", "confirm", "deny"} <= {
        was for _, was, _ in desk.replay()
    }

    desk.agent.forget(user="bob")
    assert [result for result, _, _ in desk.replay() if result != "same"] == ["erased"] * 3
    assert desk.audit.verify().problem is None
    assert not desk.entries(scope=Scope(user="bob"))


def test_replay_lists_what_would_change_and_what_it_cannot_decide(desk):
    desk.pay(50)
    desk.ask("The staging port is 8443.")
    calls = len(desk.judge.calls), len(desk.worker.calls)
    assert ("changed", "allow", "deny") in desk.replay('[[action_rules]]\nname = "limit"\nrequire = "args.cents < 10"')
    no_ports = '[[draft_rules]]\nname = "r"\nrequire = \'!draft.contains("port")\'\nmessage = "No ports."'
    assert desk.replay(no_ports)[-1] == ("undecidable", "answered", "revise")
    assert desk.replay(f"[gate]\nrevisions = 0\n{no_ports}")[-1] == ("changed", "answered", "review")
    assert desk.replay('[gate]\nquestions = "three_way"')[-1] == ("undecidable", "answered", None)
    assert (len(desk.judge.calls), len(desk.worker.calls), desk.paid) == (*calls, [50])
    printed = json.loads(hindgate_here("replay", "--policy", desk.folder / "base.toml", "--json").stdout)
    assert (printed["same"], printed["changed"], printed["undecidable"]) == (5, 0, 0)


def test_an_operators_verdicts_export_as_labelled_rows(desk):
    for decision in ("approve", "reject"):
        desk.agent.settle(desk.ask("It is 80.", "It is 81.").review_id, decision, OPERATOR)
    rows = list(operator_labels(desk.entries()))
    assert [(row["draft"], row["label"]) for row in rows] == [("It is 81.", "good"), ("It is 81.", "bad")]
    assert desk.entries(kind="human")[0].payload["actor"]["name"] == "olga"
