"""Customers' banks that other programs write to as well, as `HINDGATE_MEMORY_BANK` names them."""

from contextlib import closing

import pytest
from hindsight_client import Hindsight

from hindgate.core import Note, Scope
from hindgate.graph import HindsightMemory, ScriptedJudge
from support.servers import Response, Server

THEIRS = ["The Orchid service is owned by Dovrin Palu.", "Dovrin Palu sits in Tallinn."]


@pytest.fixture
def crm(live, live_services):
    """Another program's client."""
    endpoint = live_services.memory()
    with closing(Hindsight(endpoint.url, endpoint.key)) as client:
        yield client


@pytest.fixture
def memory(live, live_services):
    endpoint = live_services.memory()
    with closing(HindsightMemory(endpoint.url, endpoint.key, bank="crm-{user}")) as memory:
        yield memory


@pytest.fixture
def shop(desk, memory):
    return desk(memory=memory, judge=ScriptedJudge())


def test_forgetting_a_scope_leaves_what_other_programs_and_projects_wrote(crm, shop, user):
    crm.retain(f"crm-{user}", THEIRS[0], document_id="theirs")
    shop.agent.remember([Note(text="Ana likes jazz."), Note(text="Ana owns a van.", document_id="a/b c")], user=user)
    shop.agent.remember("Ana rents a desk.", user=user, project="other")
    assert shop.agent.forget(user=user)
    assert sorted(shop.texts(user=user)) == ["Ana rents a desk.", THEIRS[0]]
    assert not shop.agent.forget(user=user)


def test_forgetting_reaches_a_note_that_names_no_project(crm, shop, user, monkeypatch):
    """That is how the previous release stored them."""
    with monkeypatch.context() as earlier:
        earlier.setattr("hindgate.adapters.memory.note_format.scope_tag", lambda scope: "unrelated")
        shop.agent.remember("Ana likes jazz.", user=user)
    assert shop.agent.forget(user=user)
    assert shop.texts(user=user) == []


@pytest.mark.parametrize("provider", ["auth0|", "https://id.example/", "ü" * 100])
def test_a_new_user_of_any_identity_provider_has_a_memory(shop, user, provider):
    user = provider + user
    assert shop.agent.recall("What does Ana like?", user=user, walk=False).status == "no_bank"
    assert not shop.agent.forget(user=user)
    shop.agent.remember("Ana likes jazz.", user=user)
    assert shop.texts(user=user) == ["Ana likes jazz."]


def test_a_fact_with_no_time_is_listed_and_walked_to(crm, shop, memory, user):
    crm.retain_batch(f"crm-{user}", [{"content": text, "timestamp": "unset"} for text in THEIRS])
    facts = shop.agent.memories(user=user).facts
    assert sorted((fact.text, fact.at) for fact in facts) == [(text, None) for text in sorted(THEIRS)]
    start = facts[0].model_copy(update={"entities": ("Dovrin Palu",)})
    assert len(memory.neighbours(Scope(user=user), [start], 12, None)["Dovrin Palu"]) == 2


@pytest.mark.parametrize("refused", [("PATCH",), ("PATCH", "GET")])
def test_a_note_is_stored_when_the_bank_cannot_be_configured(refused):
    traits = dict.fromkeys(("skepticism", "literalism", "empathy"), 3)
    answers = {
        "PUT": {"bank_id": "b", "name": "b", "mission": "", "disposition": traits},
        "POST": {"success": True, "bank_id": "b", "items_count": 1, "async": False},
        "GET": {"config": {}, "items": [], "total": 0, "limit": 1, "offset": 0},
    }

    def answer(request):
        if request.path.endswith("/config") and request.method in refused:
            return Response({"detail": "Bank configuration API is disabled."}, 404)
        return Response(answers[request.method])

    with Server(answer) as server, closing(HindsightMemory(server.url, bank="crm-{user}")) as memory:
        memory.retain(Scope(user="ana"), [Note(text="Hello.", document_id="d", at="2026-01-01T00:00:00Z")])
    [item] = next(request.body["items"] for request in server.requests if request.method == "POST")
    assert item["content"] == "Hello." and not item.get("strategy")
