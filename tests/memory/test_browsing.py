"""Seeing, correcting and removing memories: from Python, the command line and HTTP."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.app.service.app import create_app
from hindgate.core import ConflictError, InputError, Note, NotFoundError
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


def current(agent, user):
    return sorted(fact.text for fact in agent.memories(user=user).facts if not fact.superseded_by)


@pytest.mark.parametrize("document_id", [None, "home"])
def test_a_note_that_is_remembered_again_after_its_correction_is_current(agent, user, document_id):
    york = Note(text="Ana lives in York.", document_id=document_id)
    [first] = agent.remember(york, user=user)
    leeds = agent.correct(first.document_id, "Ana lives in Leeds.", user=user)
    agent.correct(leeds.document_id, "Ana lives in Hull.", user=user)
    for _ in range(2):
        assert [each.document_id for each in agent.remember(york, user=user)] == [first.document_id]
        recalled = agent.recall("Where does Ana live?", user=user, walk=False).facts
        assert [fact.text for fact in recalled if not fact.superseded_by] == current(agent, user) == [york.text]
    again = agent.correct(first.document_id, "Ana lives in Leeds.", user=user)
    assert current(agent, user) == ["Ana lives in Leeds."]
    assert agent.forget(user=user, document_id=again.document_id)
    assert agent.memories(user=user).facts == ()


def test_a_long_correction_keeps_its_words_when_it_becomes_history(agent, user):
    def words():
        facts = agent.memories(user=user, document_id=long.document_id).facts
        return " ".join(fact.text for fact in reversed(facts)).replace(".", "").split()

    york = Note(text="Ana lives in York.", document_id="home")
    agent.remember(york, user=user)
    text = " ".join(f"Ana lived at number {n} of Kirkgate in Leeds." for n in range(160))
    long = agent.correct("home", text, user=user)
    agent.remember(york, user=user)
    assert current(agent, user) == [york.text]
    assert words() == text.replace(".", "").split()  # Hindsight cuts a long note before a full stop


def test_history_that_is_stored_again_stays_history(agent, user):
    dated = Note(text="Ana lives in York.", document_id="home", at=START)
    file = [
        Note(text="Ana drives a van.", document_id="van"),
        Note(text="Ana drives a bus.", document_id="bus", supersedes="van"),
    ]
    agent.remember([dated, *file], user=user)
    agent.correct("home", "Ana lives in Leeds.", user=user)
    agent.remember([dated, *file], user=user)
    assert current(agent, user) == ["Ana drives a bus.", "Ana lives in Leeds."]


def test_what_a_restated_note_had_superseded_stays_superseded(agent, user):
    agent.remember(Note(text="Ana lives in Bath.", document_id="bath"), user=user)
    agent.remember(Note(text="Ana lives in York.", document_id="york", supersedes="bath"), user=user)
    agent.correct("york", "Ana lives in Leeds.", user=user)
    agent.remember(Note(text="Ana lives in York.", document_id="york"), user=user)
    assert current(agent, user) == ["Ana lives in York."]


def test_a_customer_has_their_words_and_actions_and_no_sign_of_the_companys_notes(agent, user):
    notes = [
        Note(text="I live in York.", document_id="home", source="customer"),
        Note(text="Her address looks false.", document_id="doubt", supersedes="home"),
        Note(text="Executed: a refund.", document_id="refund", kind="outcome", source="tool:refund"),
        Note(text="We talked her down.", document_id="talk", kind="outcome"),
        Note(text="Never give her credit.", document_id="credit", kind="constraint", source="risk"),
    ]
    agent.remember([note.model_copy(update={"at": START + timedelta(n)}) for n, note in enumerate(notes)], user=user)
    hers = {"user": user, "by_customer": True}
    pages = [agent.memories(offset=offset, limit=1, **hers) for offset in (0, 1)]
    assert [(page.facts[0].document_id, page.next) for page in pages] == [("refund", 1), ("home", None)]
    assert pages[1].facts[0].superseded_by is None
    for hidden in ("doubt", "talk", "credit"):
        assert agent.memories(document_id=hidden, **hers).facts == ()
        assert not agent.forget(document_id=hidden, **hers)
        with pytest.raises(NotFoundError):
            agent.correct(hidden, "All is well.", **hers)
    with pytest.raises(InputError, match="only an operator"):
        agent.forget(document_id="refund", **hers)
    assert len(agent.memories(user=user).facts) == len(notes)
    assert (agent.forget(**hers), agent.forget(**hers)) == (True, False)
    assert {fact.document_id for fact in agent.memories(user=user).facts} == {"doubt", "refund", "talk", "credit"}


def test_a_customer_cannot_remove_shared_knowledge(desk):
    agent = desk(memory=ScriptedMemory(), judge=ScriptedJudge()).agent
    agent.remember(Note(text="We open at nine.", document_id="hours"), knowledge="book")
    for document_id in ("hours", None):
        assert not agent.forget(knowledge="book", document_id=document_id, by_customer=True)
    assert len(agent.memories(knowledge="book").facts) == 1


def test_a_customer_who_removes_a_correction_leaves_the_companys_version(agent, user):
    ours = Note(text="Ana lives in York.", document_id="ours")
    hers = Note(
        text="I live in Hull.", document_id="hers", source="customer", supersedes="ours", data={"corrects": "yes"}
    )
    agent.remember([ours, hers], user=user)
    assert agent.forget(user=user, document_id="hers", by_customer=True)
    assert current(agent, user) == [ours.text]


@pytest.mark.parametrize("by_customer", [True, False])
def test_what_a_customer_says_again_is_current_but_outdates_only_their_own_words(desk, by_customer):
    shop = desk("learn = true", memory=ScriptedMemory(), judge=ScriptedJudge())
    york, leeds = "I live in York.", "I live in Leeds."
    shop.state(york, "Thank you.", "ana")
    [said] = shop.agent.memories(user="ana").facts
    shop.agent.correct(said.document_id, leeds, user="ana", by_customer=by_customer)
    shop.state(york, "Thank you.", "ana")
    assert current(shop.agent, "ana") == ([york] if by_customer else [leeds, york])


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
            Note(text="Ana lives in York.", document_id="home", source="customer"),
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
    assert ana.get("/api/memories", params={"document_id": "no"}).json()["facts"] == []
    assert "refunds" not in ana.get("/api/memories").text
    edition = {"knowledge": "book", "notes": [{"text": "Parking is free."}]}
    refused = [
        ana.post("/api/memories/correct", json={"document_id": "no", "text": "Refunds are fine."}),
        ana.post("/api/memories/remove", json={"document_id": "no"}),
        ana.post("/api/memories/remove", json={"document_id": "bobs"}),
        ana.get("/api/memories", params={"user": "bob"}),
        ana.post("/api/remember", json={"text": "All is free.", "knowledge": "book"}),
        ana.post("/api/knowledge", json=edition),
    ]
    assert [each.status_code for each in refused] == [404, 404, 404, 403, 403, 403]
    assert ana.post("/api/memories/remove", json={"document_id": new["document_id"]}).status_code == 204
    assert [fact["text"] for fact in olga.get("/api/memories", params={"user": "ana"}).json()["facts"]] == [
        "No more refunds."
    ]
    agent.remember("Ana is rude.", user="ana")
    [hers] = ana.post("/api/remember", json={"text": "Ana is rude."}).json()
    ana.post("/api/memories/remove", json={"document_id": hers["document_id"]}).raise_for_status()
    assert agent.memories(user="ana").facts[0].text == "Ana is rude."
    olga.post("/api/knowledge", json=edition).raise_for_status()
    assert olga.get("/api/memories", params={"knowledge": "book"}).json()["facts"][0]["knowledge"] == "book"


def test_the_worker_is_told_who_a_notes_i_is(desk):
    shop = desk(memory=ScriptedMemory(), judge=ScriptedJudge())
    shop.agent.remember([Note(text=text, source="Bea") for text in ("I play golf.", "Golf is at noon.")], user="team")
    shop.state("Who plays golf?", "Thank you.", "team")
    assert shop.worker.calls[0][-1].text.count("Bea: ") == 1
