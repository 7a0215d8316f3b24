"""Seeing, correcting and removing memories: from Python, the command line and HTTP."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from hindgate.app.identity import Identity, change_keys
from hindgate.app.service.app import create_app
from hindgate.core import ConflictError, Note, NotFoundError
from hindgate.graph import ScriptedJudge, ScriptedMemory
from support.cli import hindgate_here

START = datetime(2026, 1, 1, tzinfo=UTC)


class FiveMethods(ScriptedMemory):
    """A `Memory` of a user's own, with only the methods that the protocol requires."""

    browse = None


@pytest.fixture(params=[pytest.param(None, marks=pytest.mark.services, id="hindsight"), FiveMethods])
def agent(request, desk):
    if request.param is None:
        request.getfixturevalue("live")
    return desk(memory=request.param and request.param(), judge=ScriptedJudge()).agent


def test_pages_hold_every_memory_once_newest_first(agent, user):
    agent.remember([Note(text=f"Note {n} is here.", at=START + timedelta(n)) for n in range(7)], user=user)
    pages = [agent.memories(user=user, offset=offset, limit=3) for offset in (0, 3, 6)]
    assert [page.next for page in pages] == [3, 6, None]
    assert [fact.text for page in pages for fact in page.facts] == [f"Note {n} is here." for n in range(6, -1, -1)]


def test_a_correction_keeps_its_history_until_it_is_removed(agent, user):
    [old] = agent.remember(Note(text="Ana lives in York.", at=START), user=user)
    new = agent.correct(old.document_id, "Ana lives in Leeds.", user=user)
    assert agent.correct(old.document_id, "Ana lives in Leeds.", user=user).document_id == new.document_id
    for facts in (agent.memories(user=user).facts, agent.recall("Where does Ana live?", user=user, walk=False).facts):
        assert {f.text: f.superseded_by for f in facts} == {
            "Ana lives in Leeds.": None,
            "Ana lives in York.": new.document_id,
        }
    with pytest.raises(ConflictError, match=new.document_id):
        agent.correct(old.document_id, "Ana lives in Hull.", user=user)
    with pytest.raises(NotFoundError):
        agent.correct(new.document_id, "Ana lives in Hull.", user=f"{user}-other")
    assert agent.forget(user=user, document_id=new.document_id)
    assert agent.memories(user=user).facts == ()


def test_the_commands(live, user):
    hindgate_here("remember", "Ana lives in York.", "--user", user, "--document-id", "home")
    new = json.loads(
        hindgate_here("memories", "correct", "home", "Ana lives in Leeds.", "--user", user, "--json").stdout
    )
    assert f"superseded by {new['document_id']}" in hindgate_here("memories", "list", "--user", user).stdout
    assert "--offset 1" in hindgate_here("memories", "list", "--user", user, "--limit", 1).stderr
    hindgate_here("memories", "remove", new["document_id"], "--user", user)
    assert "no document" in hindgate_here("memories", "remove", "home", "--user", user, code=2).stderr
    assert "either --user" in hindgate_here("memories", "list", code=2).stderr


def test_a_customer_reaches_only_their_own_over_http(desk, tmp_path, monkeypatch):
    monkeypatch.setenv("HINDGATE_API_KEYS", str(file := tmp_path / "keys.json"))
    keys = [
        change_keys(file, Identity(name=name, role=role))[0] for name, role in (("ana", "user"), ("olga", "operator"))
    ]
    agent = desk(memory=ScriptedMemory(), judge=ScriptedJudge()).agent
    ana, olga = (TestClient(create_app(agent), base_url="http://127.0.0.1", headers={"X-Api-Key": key}) for key in keys)
    agent.remember(
        [
            Note(text="Ana lives in York.", document_id="home"),
            Note(text="No more refunds.", document_id="no", kind="decision"),
        ],
        user="ana",
    )
    agent.remember(Note(text="Bob lives in Hull.", document_id="bobs"), user="bob")

    new = ana.post("/api/memories/correct", json={"document_id": "home", "text": "I live in Leeds."}).json()
    page = ana.get("/api/memories", params={"limit": 1}).json()
    assert ([(fact["text"], fact["source"]) for fact in page["facts"]], page["next"]) == (
        [("I live in Leeds.", "customer")],
        1,
    )
    edition = {"knowledge": "book", "notes": [{"text": "Parking is free."}]}
    refused = [
        ana.post("/api/memories/correct", json={"document_id": "no", "text": "Refunds are fine."}),
        ana.post("/api/memories/remove", json={"document_id": "no"}),
        ana.post("/api/memories/remove", json={"document_id": "bobs"}),
        ana.get("/api/memories", params={"user": "bob"}),
        ana.post("/api/remember", json={"text": "All is free.", "knowledge": "book"}),
        ana.post("/api/knowledge", json=edition),
    ]
    assert [each.status_code for each in refused] == [422, 422, 404, 403, 403, 403]
    assert ana.post("/api/memories/remove", json={"document_id": new["document_id"]}).status_code == 204
    assert [fact["text"] for fact in olga.get("/api/memories", params={"user": "ana"}).json()["facts"]] == [
        "No more refunds."
    ]
    olga.post("/api/knowledge", json=edition).raise_for_status()
    assert olga.get("/api/memories", params={"knowledge": "book"}).json()["facts"][0]["knowledge"] == "book"


def test_the_worker_is_told_who_a_notes_i_is(desk):
    shop = desk(memory=ScriptedMemory(), judge=ScriptedJudge())
    shop.agent.remember([Note(text=text, source="Bea") for text in ("I play golf.", "Golf is at noon.")], user="team")
    shop.state("Who plays golf?", "Thank you.", "team")
    assert shop.worker.calls[0][-1].text.count("Bea: ") == 1
