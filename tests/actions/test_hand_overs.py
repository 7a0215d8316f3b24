"""A tool with `hands_over = true` needs no confirmation when the customer has asked for a person."""

import pytest
from langchain_core.tools import tool

from hindgate.core import Call, ConfigError
from hindgate.governance.replay import replayed
from hindgate.graph import ScriptedWorker, load_policy
from support.reviewers import reviewed, write_read

TRANSFER = Call(name="transfer", args={"team": "billing", "summary": "An angry customer wants a refund."})


@tool
def transfer(team: str, summary: str):
    """Pass the conversation to a person."""
    return "Transferred."


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def policy_with(tmp_path):
    def load(table):
        (tmp_path / "desk.toml").write_text(f"[tools.transfer]\n{table}")
        return load_policy(tmp_path / "desk.toml")

    return load


@pytest.mark.parametrize(
    ("table", "requested", "status"),
    [("hands_over = true", 0.9, "executed"), ("hands_over = true", 0.1, "waiting"), ("", 0.9, "waiting")],
)
def test_only_a_marked_hand_over_that_was_asked_for_runs_at_once(till, policy_with, table, requested, status):
    judge = ScriptedWorker(write_read(answers=[requested]), reviewed("talk"))
    shop = till(TRANSFER, tools=[transfer], judge=judge, policy=policy_with(table))
    reply = shop.say("Get me a person.")

    [call] = reply.calls
    assert (call.status, reply.outcome == "confirm") == (status, status == "waiting")
    assert "billing" in call.description
    assert ("angry" in f"{reply.text} {call.description}") is not bool(table)
    entries = [each for each in shop.ledger.audit.entries(with_payloads=True) if each.entry.stage == "action"]
    assert {each.result for each in replayed(entries, lambda entry: policy_with(table))} == {"same"}


def test_a_hand_over_cannot_be_read_only(policy_with):
    with pytest.raises(ConfigError, match="remove one of the two keys"):
        policy_with("hands_over = true\nread_only = true")
