import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hindgate.adapters.embedded import Services
from hindgate.adapters.embedded.processes import Identity
from hindgate.core import ProviderError
from hindgate.governance.bank import agent_tags
from hindgate.graph import Governance, HindsightMemory
from hindgate.wiring.settings import Settings


def held(governance):
    bank = governance._bank
    return sorted(fact.document_id for fact in bank.memory().listing(bank.scope(), agent_tags("billing")))


def test_after_30_days_allows_are_gone_and_denials_are_not(live, tmp_path, decision, clock):
    replicas = [Governance(ledger=f"sqlite:///{tmp_path}/ledger.db", clock=clock) for _ in range(2)]
    governance = replicas[0]
    denied = governance.store(decision())
    allowed = [governance.store(decision(n, "ALLOW", tool_name="read_weather", reason_codes=[])) for n in range(3)]
    with ThreadPoolExecutor() as pool:
        for found in pool.map(lambda replica: replica.recall("billing", "the weather"), replicas):
            assert found[0].entry in allowed
    assert held(governance) == sorted(entry.id for entry in [denied, *allowed])
    clock.move(30)
    assert [each.entry for each in governance.recall("billing", "weather or a refund over the limit")] == [denied]
    reflection = governance.reflect("billing", "Why are refunds refused?")
    assert (reflection.decisions, reflection.prose) == ({"ALLOW": 3, "DENY": 1}, None)
    assert held(governance) == [denied.id]
    assert governance._bank.memory().forget(governance._bank.scope())


@pytest.fixture
def own_services():
    settings = Settings.load()
    services = Services(settings.home, settings.cache)
    yield services
    services.destroy()


@pytest.mark.services
def test_killing_hindsight_midway_loses_no_decision(own_services, decision, monkeypatch):
    monkeypatch.setattr("hindgate.governance.bank._BATCH", 4)
    endpoint = own_services.memory()
    doomed = [Identity.of(each.pid) for each in own_services.status() if each.name == "hindsight"]

    class Killed(HindsightMemory):
        def listing(self, *args, **options):  # a batch is stored, and the cursor has not moved
            if doomed:
                doomed.pop().send(signal.SIGKILL)
            return super().listing(*args, **options)

    with closing(Killed(endpoint.url, endpoint.key)) as memory:
        governance = Governance(memory=memory)
        stored = [governance.store(decision(n)) for n in range(6)]
        with pytest.raises(ProviderError):
            governance.recall("billing")
        stored += [governance.store(decision(n)) for n in range(6, 10)]
        own_services.memory()
        assert {each.entry for each in governance.recall("billing", limit=20)} == set(stored)
        assert held(governance) == sorted(entry.id for entry in stored)
