import enum
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import ConfigError, InputError, ProviderError
from hindgate.governance import keeper
from hindgate.graph import Agent, Governance, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.policies.audit import decay


class Memory(ScriptedMemory):
    """Fails its first `outages` writes, and shows what the governance bank holds."""

    def __init__(self, facts=(), outages=0):
        super().__init__(facts)
        self.outages, self.written, self.pruned = outages, threading.Event(), threading.Event()

    def retain(self, scope, notes):
        if self.outages:
            self.outages -= 1
            raise ProviderError("memory", "down")
        stored = super().retain(scope, notes)
        self.written.set()
        return stored

    def forget(self, scope, document_id=None):
        found = super().forget(scope, document_id)
        self.pruned.set()
        return found

    def decisions(self):
        return [fact.text.split()[0] for bank in self._banks.values() for fact in bank if fact.kind == "decision"]


@pytest.fixture
def ledger(tmp_path):
    return SqlLedger(f"sqlite:///{tmp_path}/ledger.db")


@pytest.fixture
def memory():
    return Memory()


@pytest.fixture
def governance(memory, ledger, clock):
    return Governance(memory=memory, ledger=ledger, clock=clock)


@settings(max_examples=40)
@given(st.floats(0, 1), st.floats(0, 1), st.integers(-5, 800), st.integers(0, 800))
def test_strength_never_rises_with_age_nor_falls_with_importance(one, other, days, more):
    low, high = sorted((one, other))
    young, old = timedelta(days), timedelta(days + more)
    assert 0 <= decay.strength(low, old) <= decay.strength(low, young) <= decay.strength(high, young) <= high


def test_a_decision_is_stored_once_though_a_request_may_have_several(governance, ledger, decision, clock):
    first = governance.store(decision())
    clock.move(1)
    assert governance.store(decision()) == first
    governance.store(decision(tool_name="send_email"))
    assert ledger.audit.verify().entries == len(governance.recall("billing")) == 2


def test_a_decision_object_with_enums_is_stored_without_its_text(governance, ledger):
    Word = enum.Enum("Word", {name: name for name in ("REDACT", "PII_DETECTED", "ENFORCE")})
    codes = [Word.PII_DETECTED, "saw 536-90-4399"]
    made = SimpleNamespace(action=Word.REDACT, reason_codes=codes, mode=Word.ENFORCE, correlation_id="c", reason="shh")
    entry = governance.store(made, agent_id="billing")
    assert (entry.action, entry.reason_codes) == ("MONITOR", ("PII_DETECTED", "saw <redacted ssn>", "ACTION:REDACT"))
    assert "shh" not in repr(list(ledger.audit.entries(with_payloads=True)))


def test_a_malformed_decision_is_refused_with_the_field_named(governance, ledger, decision):
    wrong = {"action": "MAYBE", "agent_id": None, "correlation_id": " ", "risk_score": 101, "reason_codes": "X"}
    for field, value in {**wrong, "tool_name": 7, "mode": "\0", "timestamp": "9999-01-01", "timestamp_ms": "x"}.items():
        with pytest.raises(InputError, match=f"decision: {field}:"):
            governance.store({**decision(), field: value})
    assert ledger.audit.verify().entries == 0


def test_each_kind_fades_in_its_time_and_stays_in_the_log(governance, ledger, decision, clock):
    left = ["ALLOW", "MONITOR", "REFER", "DENY"]
    for action in left:
        governance.store(decision(action=action))
    for days in (6, 14, 35, 124):
        clock.move(days)
        assert {each.entry.action for each in governance.recall("billing", "refund")} == set(left)
        left.pop(0)
    assert [each.importance for each in governance.recall("billing", min_importance=0.9)] == [0.9]
    assert governance.recall("billing", min_importance=0.91) == governance.recall("another") == []
    clock.move(2)
    reflection = governance.reflect("billing", "refunds?")
    assert (reflection.related, reflection.denial_reasons, reflection.prose) == ([], {"OVER_LIMIT": 1}, None)
    assert sum(reflection.decisions.values()) == 4


def test_your_own_importance_holds_whoever_catches_up(governance, memory, ledger, decision, clock):
    Governance(memory=memory, ledger=ledger, importance=lambda entry: 1).store(decision(action="ALLOW"))
    clock.move(400)
    assert [each.importance for each in governance.recall("billing")] == [1]
    with pytest.raises(ConfigError, match="from 0 to 1"):
        Governance(memory=memory, ledger=ledger, importance=lambda entry: 2).store(decision())


def test_the_bank_catches_up_after_an_outage_and_prunes_unattended(governance, memory, decision, clock, monkeypatch):
    governance.store(decision(action="ALLOW"))
    assert governance.recall("billing")
    clock.move(9)
    memory.outages = 3
    monkeypatch.setattr(keeper, "GATHER_SECONDS", 0.001)
    governance.store(decision())
    assert memory.pruned.wait(30)
    assert memory.decisions() == ["DENY"]


def test_many_graphs_share_one_thread_and_retain_no_text(ledger, monkeypatch):
    monkeypatch.setattr(keeper, "GATHER_SECONDS", 0.001)
    memory = Memory(["Alice likes green tea."])
    parts = {"memory": memory, "ledger": ledger, "worker": ScriptedWorker(), "checkpointer": False}
    agents = [Agent(build_graph(judge=ScriptedJudge(("review", 0.99)), policy="baseline", **parts)) for _ in range(3)]
    for agent in agents:
        agent.ask("Which tea do I like?", user="alice")
    assert memory.written.wait(30)
    agents[0].recover()
    assert len(memory.decisions()) == 3
    assert "tea" not in repr([fact for bank in memory._banks.values() for fact in bank if fact.kind == "decision"])
    assert [thread.name for thread in threading.enumerate()].count("hindgate-governance") == 1


def test_with_the_bank_off_the_log_stays(memory, ledger, decision, monkeypatch):
    monkeypatch.setenv("HINDGATE_GOVERNANCE", "false")
    governance = Governance(memory=memory, ledger=ledger)
    governance.store(decision())
    Agent(build_graph(memory=memory, ledger=ledger, checkpointer=False)).recover()
    assert (ledger.audit.verify().entries, memory.decisions()) == (1, [])
    with pytest.raises(ConfigError, match="HINDGATE_GOVERNANCE"):
        governance.recall("billing")
