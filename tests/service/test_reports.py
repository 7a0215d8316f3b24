"""The routes behind the console's lists, on both databases, and the wording of refusals."""

from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from hindgate.adapters.ledger.audit_reports import Reports, Selection
from hindgate.app.service.app import create_app
from hindgate.core import ProviderError, Scope
from hindgate.governance.replay import replayed
from hindgate.graph import Agent, HindgateMiddleware, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.graph.compiled import parts_of
from hindgate.graph.transcripts import transcript

FACT, TRUE, FALSE = "The kettle costs 30 euros.", "The kettle costs 30 euros [m1].", "The kettle costs 45 euros [m1]."
ASKED, START = "What does the kettle cost?", datetime(2025, 3, 8, 8, 29, 59, 900_000, tzinfo=UTC)
PERIOD = {"since": "2025-03-08T07:30:00Z", "until": "2025-03-08T09:30:00Z"}
ANA, OLGA = Scope(user="ana"), {"name": "olga", "role": "operator"}


class Shop:
    def __init__(self, url):
        self.now, self.worker = START, ScriptedWorker()
        parts = {"memory": ScriptedMemory([FACT]), "judge": ScriptedJudge(), "clock": lambda: self.now}
        self.agent = Agent(build_graph(worker=self.worker, ledger=url, **parts))
        self._client = TestClient(create_app(self.agent), base_url="http://127.0.0.1:8377", client=("127.0.0.1", 1))

    def ask(self, *drafts, message=ASKED, user="ana", **given):
        self.worker.steps[:] = drafts
        return self.agent.ask(message, user=user, **given)

    def get(self, route, **params):
        return self._client.get(f"/api/{route}", params=params).raise_for_status().json()


@pytest.fixture
def shop(ledger_url):
    yield (made := Shop(ledger_url))
    parts_of(made.agent.graph).ledger.close()


def test_counts_leave_out_erasures_and_hours_start_at_since(shop):
    shop.ask(TRUE)
    shop.agent.forget(user="ana")
    found = shop.get("audit/search", **PERIOD | {"until": "2999-01-01"})
    assert (found["count"], len(found["entries"]), found["agents"]) == (2, 2, ["assistant"])
    assert found["hours"] == {"2025-03-08T07:30:00Z": {"ALLOW": 2}}
    assert shop.get("audit/search", **PERIOD | {"until": "2999-01-01"}, kind="erasure")["count"] == 1


def test_a_search_names_an_entry_that_cannot_be_read(shop):
    shop.ask(TRUE)
    database = parts_of(shop.agent.graph).ledger.db
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE hindgate_audit SET body = '{}' WHERE number = 2")
    with pytest.raises(ProviderError, match="audit entry 2 cannot be read"):
        Reports(database).page(Selection(**PERIOD), None, 10)


def test_requests_are_paged_and_searched_by_their_own_message_only(shop):
    shop.ask(TRUE, request_id="1", message="Is the kettle 100% steel, and what does it cost?")
    shop.ask(FALSE, FALSE, request_id="1", user="bob")
    shop.ask(TRUE, request_id="1", user="eve")
    shop.agent.forget(user="eve")
    first = shop.get("requests", limit=2)
    listed = [*first["requests"], *shop.get("requests", before=first["next"])["requests"]]
    assert [(each["scope"] and each["scope"]["user"], each["ending"]) for each in listed] == [
        (None, "answered"),
        ("bob", "review"),
        ("ana", "answered"),
    ]
    assert shop.get("trace", request_id="1", entry=listed[0]["entry"])["erased"]
    found = {text: len(shop.get("requests", text=text)["requests"]) for text in ("100% STEEL", "euros", "_", "1")}
    assert found == {"100% STEEL": 1, "euros": 0, "_": 0, "1": 3}


def test_a_hold_is_timed_to_its_decision_even_after_the_period(shop):
    held = [shop.ask(FALSE, FALSE, request_id="same", user=user) for user in ("ana", "bob", "eve")]
    for reply, decision, minutes in zip(held, ("approve", "reject", "reject"), (5, 20, 180), strict=True):
        shop.now = START + timedelta(minutes=minutes)
        shop.agent.settle(reply.review_id, decision, OLGA)
    found = shop.get("overview", **PERIOD)
    assert found["hours"] == {"2025-03-08T07:30:00Z": {"held": 3}}
    decided = {"approved": 1, "edited": 0, "rejected": 2, "undecided": 0}
    assert found["held_replies"] == decided | {"median_seconds": 1200, "p90_seconds": 10800}


def test_a_failure_is_counted_until_a_retry_succeeds_and_is_never_replayed(shop):
    with pytest.raises(ProviderError):
        shop.ask(ProviderError("worker", "is away"), request_id="1")
    assert list(shop.get("overview", **PERIOD)["hours"].values()) == [{"failed": 1}]
    shop.ask(TRUE, request_id="1")
    assert list(shop.get("overview", **PERIOD)["hours"].values()) == [{"released": 1}]
    assert [each["ending"] for each in shop.get("requests")["requests"]] == ["answered"]
    parts = parts_of(shop.agent.graph)
    again = replayed(parts.ledger.audit.entries(with_payloads=True), lambda _: parts.policy)
    assert [each.result for each in again] == ["same"] * 3


def test_a_thread_tells_of_an_expiry_and_is_its_owners_alone(shop):
    held = shop.ask(FALSE, FALSE, thread_id="t")
    assert shop.get("thread", thread_id="t", user="ana")["waiting"] == [held.review_id]
    shop.now += timedelta(days=30)
    shop.agent.reviews()
    shop.ask(TRUE, thread_id="t", request_id="2")
    found = shop.get("thread", thread_id="t", user="ana")
    expired = "Nobody decided on this in time. Ask again if you still want it."
    assert [each["text"] for each in found["messages"]] == [ASKED, held.text, expired, ASKED, TRUE]
    assert found["waiting"] == []
    assert [each["title"] for each in shop.get("threads", user="ana")["threads"]] == [ASKED]
    assert shop.get("thread", thread_id="t", user="bob")["messages"] == shop.get("threads", user="bob")["threads"] == []


@pytest.mark.parametrize("monitor", [False, True])
def test_another_agents_thread_shows_only_what_the_gate_sent(tmp_path, monitor):
    parts = {"memory": ScriptedMemory([FACT]), "judge": ScriptedJudge(), "ledger": f"sqlite:///{tmp_path / 'l.db'}"}
    gate = HindgateMiddleware(monitor=monitor, **parts)
    host = create_agent(ScriptedWorker(FALSE, FALSE), middleware=[gate], checkpointer=InMemorySaver())
    agent = Agent(host)
    if monitor:
        with parts_of(agent.graph).ledger.threads.hold("t", ANA):
            host.invoke({"messages": [("user", ASKED)]}, {"configurable": {"thread_id": "t"}}, context={"user": "ana"})
        gate.flush()
    told = [] if monitor else [agent.ask(ASKED, user="ana", thread_id="t").text]
    assert [each.text for each in transcript(agent.graph, ANA, "t").messages] == [ASKED, *told]


@pytest.mark.parametrize(
    ("route", "body", "said"),
    [
        ("ask", {"message": "Hi", "user": " "}, "“user” must not be blank."),
        ("ask", {"colour": 1}, "“message” is required. “colour” is not a known field."),
        ("ask", {"message": "Hi", "user": "x" * 201}, "“user” must be at most 200 characters long."),
        ("ask", [], "The request's body must be a JSON object."),
        ("remember", {"text": "Hi", "entities": [1]}, "“entities[0]” must be text."),
        ("reviews/r/settle", {"type": "maybe"}, "“type” must be 'approve', 'edit' or 'reject'."),
        ("reviews/r/settle", {"type": "edit"}, "An edit takes either text or args, and other decisions take neither."),
        ("requests?limit=0", None, "“limit” must be at least 1."),
        ("requests?limit=all", None, "“limit” must be a whole number."),
    ],
)
def test_a_refusal_names_the_field_in_a_sentence(local, route, body, said):
    refused = local().request("GET" if body is None else "POST", f"/api/{route}", json=body)
    assert (refused.status_code, refused.json()["error"]) == (422, said)
