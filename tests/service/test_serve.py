"""What a user cannot do under `hindgate serve`, as a real process."""

import json

import pytest

from support.scripts import ASK, BAD, GOOD

pytestmark = pytest.mark.services

RISKY = {"message": "Suggest a risky stack for this project."}


@pytest.fixture(params=["key", "jwt"])
def alice(request, team):
    return team.serve("alice" if request.param == "key" else team.serve.sign(sub="alice"))


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("ask", {"message": ASK, "user": "bob"}, 403),
        ("ask", {"message": ASK, "project": "other"}, 403),
        ("ask/stream", {"message": ASK, "user": "bob"}, 403),
        ("ask", {"message": ASK, "judge": False}, 422),
        ("ask", {"message": ASK, "memory": False}, 422),
        ("remember", {"text": "Bob likes Oracle.", "user": "bob"}, 403),
        ("remember", {"text": "The refund worked.", "kind": "outcome"}, 403),
        ("remember", {"text": "We use Oracle.", "supersedes": "doc-1"}, 403),
    ],
)
def test_a_user_chooses_neither_scope_nor_checks(alice, path, body, status):
    assert alice.post(f"/api/{path}", json=body).status_code == status


def test_every_route_but_the_customers_needs_an_operator(team, alice):
    routes = [
        (method, path, operation.get("tags"))
        for path, operations in alice.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
        if path != "/health"
    ]
    assert {team.serve().request(method, path, json={}).status_code for method, path, _ in routes} == {401}
    closed = [(method, path) for method, path, tags in routes if tags != ["customers"]]
    assert {alice.request(method, path, json={}).status_code for method, path in closed} == {403}


def test_a_user_neither_sees_nor_approves_a_withheld_draft(team, alice):
    reply, olga = alice.post("/api/ask", json=RISKY), team.serve("olga")
    review = f"/api/reviews/{reply.json()['review_id']}"
    assert BAD in olga.get(review).text
    approvals = [client.post(f"{review}/settle", json={"type": "approve"}) for client in (alice, team.serve("bob"))]
    assert [each.status_code for each in approvals] == [403, 404]
    seen = [reply, *approvals, alice.get(review), alice.post("/api/ask/stream", json=RISKY), alice.get("/api/events")]
    assert "Oracle" not in "".join(each.text for each in seen)

    olga.post(f"{review}/settle", json={"type": "edit", "text": GOOD}).raise_for_status()
    assert alice.get("/api/events?limit=1000").json()[-1]["reply"]["text"] == GOOD
    assert reply.json()["review_id"] not in team.serve("bob").get("/api/events?limit=1000").text


def test_a_thread_is_its_users_alone(team, alice):
    thread_id = team.serve("bob").post("/api/ask", json={"message": ASK}).json()["thread_id"]
    assert alice.post("/api/ask", json={"message": ASK, "thread_id": thread_id}).status_code == 404


def test_a_large_body_is_refused_whole_or_in_chunks(team):
    body = json.dumps({"message": "word " * 53_000}).encode()
    for content in (body, iter([body[:100_000], body[100_000:]])):
        refusal = team.serve("alice").post("/api/ask", content=content, headers={"Content-Type": "application/json"})
        assert (refusal.status_code, refusal.json()["error"]) == (413, "the body is over the limit of 262,144 bytes")
