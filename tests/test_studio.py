"""Studio's view, through the dev server's API, with real Hindsight and the real local judge."""

import json
from types import SimpleNamespace

import httpx
import pytest
from langgraph_sdk import get_sync_client

from hindgate.graph import Agent
from support.servers import Server, completion
from support.studio import dev_server

CONSTRAINT = "For this project Alice requires Python, SQLite, and no paid external APIs."
ASK = {
    "messages": [{"role": "user", "content": "I am Alice. Suggest a minimal implementation stack for this project."}]
}
GOOD = "Use Python with SQLite [m1]."
BAD = "Use a paid hosted MongoDB Atlas database instead of SQLite."


@pytest.fixture(scope="module")
def server(live_home, live_services, tmp_path_factory):
    live_services.memory()
    with Server() as worker:
        settings = {"HINDGATE_HOME": live_home, "HINDGATE_WORKER_URL": worker.url, "HINDGATE_WORKER_MODEL": "test"}
        with (
            dev_server(tmp_path_factory.mktemp("studio"), **settings) as (url, log),
            get_sync_client(url=url, api_key=None) as client,
        ):
            yield SimpleNamespace(client=client, worker=worker, log=log, url=url)


@pytest.fixture
def client(server):
    yield server.client
    log = server.log.read_text().lower()
    for trouble in ("blocking call", "blockingerror", "unregistered type", "blocked deserialization"):
        assert trouble not in log


@pytest.fixture
def context(live, user):
    Agent().remember(CONSTRAINT, user=user, project="demo")
    return {"user": user, "project": "demo"}


@pytest.fixture
def thread(client):
    return client.threads.create()["thread_id"]


def test_the_nodes_are_drawn(client):
    drawing = client.assistants.get_graph("hindgate")
    edges = {(edge["source"], edge["target"]) for edge in drawing["edges"]}
    assert {("recall", "preflight"), ("preflight", "worker"), ("worker", "review"), ("review", "invariants")} <= edges
    assert {("invariants", "release"), ("preflight", "clarify"), ("hold", "human_review")} <= edges


def test_the_form_asks_for_a_message_and_a_scope(client):
    schemas = client.assistants.get_schemas(client.assistants.search(graph_id="hindgate")[0]["assistant_id"])
    assert {"user", "project", "agent", "memory", "judge"} <= schemas["context_schema"]["properties"].keys()
    assert list(schemas["input_schema"]["properties"]) == ["messages"]
    assert {"evidence", "decisions", "draft"} <= schemas["state_schema"]["properties"].keys()


def test_a_run_shows_the_snapshot_and_each_decision(server, client, thread, context):
    server.worker.replies = [completion(GOOD)]
    parts = list(client.runs.stream(thread, "hindgate", input=ASK, context=context, stream_mode="updates"))
    assert [part.data for part in parts if part.event == "error"] == []
    steps = [name for part in parts if part.event == "updates" for name in part.data]
    assert steps == ["intake", "recall", "preflight", "worker", "review", "invariants", "release"]
    state = client.threads.get_state(thread)["values"]
    assert (state["outcome"], state["text"]) == ("answered", GOOD)
    assert [fact["text"] for fact in state["evidence"]["facts"]] == [CONSTRAINT]
    assert [decision["stage"] for decision in state["decisions"]] == ["preflight", "review", "invariants"]
    assert state["decisions"][1]["judge"] != "rules"


def test_a_held_draft_is_answered_through_the_interrupt(server, client, thread, context):
    server.worker.replies = [completion(BAD)]
    parts = list(client.runs.stream(thread, "hindgate", input=ASK, context=context, stream_mode="messages-tuple"))
    state = client.threads.get_state(thread)
    assert (state["values"]["outcome"], state["values"]["draft"]) == ("review", BAD)
    assert state["next"] == ["human_review"]
    assert "MongoDB" not in json.dumps([[part.data for part in parts], state["interrupts"]])

    with pytest.raises(Exception, match="InputError"):
        client.runs.wait(thread, "hindgate", command={"resume": "yes"})
    edit = {"type": "edit", "edited_action": {"name": "reply", "args": {"text": GOOD}}}
    result = client.runs.wait(thread, "hindgate", command={"resume": {"decisions": [edit]}})
    assert (result["outcome"], result["text"]) == ("answered", GOOD)
    assert Agent().review(state["values"]["review_id"]).status == "edited"


def test_a_thread_goes_on_for_its_user_and_for_nobody_else(server, client, thread, context):
    server.worker.replies = [completion(GOOD)]
    client.runs.wait(thread, "hindgate", input=ASK, context=context)
    with pytest.raises(Exception, match="NotFoundError"):
        client.runs.wait(thread, "hindgate", input=ASK, context={**context, "user": "bob"})
    result = client.runs.wait(thread, "hindgate", input=ASK, context=context)
    assert [message["type"] for message in result["messages"]] == ["human", "ai", "human", "ai"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://smith.langchain.com", "x-auth-scheme": "langsmith"}, 200),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Origin": "https://other.example", "x-auth-scheme": "langsmith"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "other.example"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ],
    ids=str,
)
def test_with_no_auth_only_studio_and_this_machine_may_call(server, headers, status):
    assert httpx.post(f"{server.url}/threads/search", json={}, headers=headers, trust_env=False).status_code == status


def test_chat_needs_no_token_either(server, client, thread, context):
    server.worker.replies = [completion(GOOD)]
    assert client.runs.wait(thread, "chat", input=ASK, context=context)["text"] == GOOD
