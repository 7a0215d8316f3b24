from datetime import UTC, datetime, timedelta

import pytest

from hindgate.adapters.ledger import SqlLedger
from hindgate.governance import keeper


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        return self.now

    def move(self, days):
        self.now += timedelta(days=days)


@pytest.fixture(autouse=True)
def bank_on(own_settings, monkeypatch):
    """The background thread waits, unless a test hurries it."""
    monkeypatch.delenv("HINDGATE_GOVERNANCE")
    monkeypatch.setattr(keeper, "GATHER_SECONDS", 3600)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def ledger(ledger_url):
    opened = SqlLedger(ledger_url)
    yield opened
    opened.close()


@pytest.fixture
def decision():
    def make(n=0, action="DENY", **more):
        fields = {"agent_id": "billing", "tool_name": "send_refund", "reason_codes": ["OVER_LIMIT"], **more}
        return {"action": action, "correlation_id": f"request-{n}", **fields}

    return make
