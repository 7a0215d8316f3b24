"""Memory on the real, embedded Hindsight."""

from contextlib import closing
from datetime import UTC, datetime

import pytest

from hindgate.core import Note, ProviderError, Scope
from hindgate.graph import Agent, HindsightMemory

STACK = "For this project Alice requires Python, SQLite, and no paid external APIs."
QUESTION = "Which database does the project use?"


@pytest.fixture
def agent(live):
    return Agent()


def documents(snapshot):
    return {fact.document_id: fact for fact in snapshot.facts}


def test_a_fact_keeps_its_document_time_kind_and_source(agent, user):
    at = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    note = Note(text=STACK, document_id="notes/stack #1?", kind="constraint", at=at, source="planner")
    [stored] = agent.remember(note, user=user)
    assert (stored.document_id, stored.facts) == (note.document_id, 1)
    [fact] = agent.recall(QUESTION, user=user).facts
    assert (fact.id, fact.text, fact.document_id) == ("m1", STACK, note.document_id)
    assert (fact.at, fact.kind, fact.source) == (at, "constraint", "planner")


def test_no_bank_is_told_apart_from_an_empty_one(agent, user):
    assert [agent.recall(QUESTION, user=user).status for _ in range(2)] == ["no_bank", "no_bank"]
    [stored] = agent.remember(STACK, user=user)
    assert agent.recall(QUESTION, user=user).status == "found"
    agent.forget(user=user, document_id=stored.document_id)
    assert agent.recall(QUESTION, user=user).status == "empty"


@pytest.mark.parametrize(
    ("owner", "other"),
    [
        (("alice", "demo"), ("bob", "demo")),
        (("alice", "demo"), ("Alice", "demo")),
        (("a:b", "c"), ("a", "b:c")),
        (("../zoë %2F?", "项目"), ("../zoe %2F?", "项目")),
    ],
)
def test_another_scope_recalls_nothing(agent, user, owner, other):
    mine, theirs = ({"user": user + name, "project": project} for name, project in (owner, other))
    agent.remember(STACK, **mine)
    assert [fact.text for fact in agent.recall(QUESTION, **mine).facts] == [STACK]
    assert agent.recall(QUESTION, **theirs).facts == ()


def test_a_note_stored_twice_is_kept_once(agent, user):
    agent.remember(STACK, user=user)
    agent.remember(STACK, user=user)
    assert len(agent.recall(QUESTION, user=user).facts) == 1


def test_a_superseded_fact_comes_marked_and_with_its_successor(agent, user):
    old = Note(text="The project uses the MySQL database.", document_id="old")
    agent.remember([old, Note(text="We moved to Postgres.", document_id="new", supersedes="old")], user=user)
    found = documents(agent.recall(QUESTION, user=user))
    assert (found["old"].superseded_by, found["new"].superseded_by) == ("new", None)


def test_a_standing_constraint_is_recalled_with_no_shared_word(agent, user):
    nearer = [Note(text=f"The project database holds table number {n}.") for n in range(12)]
    far = [Note(text="Peanuts make Omar ill.", document_id=kind, kind=kind) for kind in ("constraint", "fact")]
    agent.remember(nearer + far, user=user)
    assert documents(agent.recall(QUESTION, user=user)).keys() & {"constraint", "fact"} == {"constraint"}


def test_forgetting_a_document_leaves_the_others(agent, user):
    notes = [Note(text=STACK, document_id="a/b c"), Note(text="The database is small.", document_id="kept")]
    agent.remember(notes, user=user)
    assert [agent.forget(user=user, document_id="a/b c") for _ in range(2)] == [True, False]
    assert list(documents(agent.recall(QUESTION, user=user))) == ["kept"]


def test_forgetting_a_scope_leaves_the_others(agent, user):
    for project in ("gone", "kept"):
        agent.remember(STACK, user=user, project=project)
    assert [agent.forget(user=user, project="gone") for _ in range(2)] == [True, False]
    assert agent.recall(QUESTION, user=user, project="gone").status == "no_bank"
    assert agent.recall(QUESTION, user=user, project="kept").status == "found"


@pytest.mark.parametrize(("path", "key", "fix"), [("", "wrong", "MEMORY_KEY"), ("/api", None, "MEMORY_URL")])
def test_a_wrong_key_or_path_is_an_error_and_not_an_empty_history(live_services, user, path, key, fix):
    endpoint = live_services.memory()
    with closing(HindsightMemory(endpoint.url + path, key or endpoint.key)) as memory:
        with pytest.raises(ProviderError, match=fix):
            memory.recall(Scope(user=user), QUESTION)
        with pytest.raises(ProviderError, match=fix):
            memory.forget(Scope(user=user))
