"""Progress events, the gate alone, roles, the OpenAPI document, and spans."""

import json

import jwt
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from streaming import typist

from support import ferry
from support.scripts import ASK, GOOD

NODES = ["intake", "recall", "preflight", "worker", "review", "invariants", "release"]


def events(client):
    blocks = client.post("/api/ask/stream", json={"message": ASK}).text.strip().split("\n\n")
    pairs = (block.removeprefix("event: ").split("\ndata: ") for block in blocks)
    return [(event, json.loads(data)) for event, data in pairs]


def test_progress_names_each_node_and_ends_with_the_reply(local):
    *progress, (last, reply) = events(local(GOOD))
    assert progress == [("progress", {"node": node}) for node in NODES]
    assert (last, reply["text"]) == ("reply", GOOD)


def test_a_policy_that_streams_adds_activities_and_the_text(local):
    *earlier, (_, reply) = events(local(GOOD, policy=typist.policy()))
    assert [data["activity"] for event, data in earlier if event == "activity"] == ["recalling", "writing", "checking"]
    assert "".join(data["text"] for event, data in earlier if event == "text") == reply["text"] == GOOD


def test_a_failure_ends_the_stream_with_an_error(local):
    last, data = events(local(RuntimeError("down")))[-1]
    assert (last, data["outcome"]) == ("error", "error") and "worker" in data["error"]


def test_the_openapi_document_describes_the_routes_and_the_token(local):
    document = local().get("/openapi.json").json()
    assert {"/api/ask", "/api/ask/stream", "/api/remember", "/api/reviews", "/api/audit"} <= document["paths"].keys()
    assert document["paths"]["/api/ask"]["post"]["security"] == [{"HTTPBearer": []}]
    assert "security" not in document["paths"]["/health"]["get"]


def test_a_request_is_one_trace_in_which_each_node_has_a_span_with_no_content(local, monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr("hindgate.graph.tracing.tracer", provider.get_tracer("hindgate"))
    client = local(GOOD, RuntimeError("Alice requires SQLite"))
    assert [client.post("/api/ask", json={"message": ASK}).status_code for _ in range(2)] == [200, 502]

    spans = exporter.get_finished_spans()
    assert [span.name for span in spans] == [f"hindgate.{node}" for node in (*NODES, "request", *NODES[:4], "request")]
    assert [span.context.trace_id == spans[0].context.trace_id for span in spans] == [True] * 8 + [False] * 5
    assert {pair for span in spans for pair in span.attributes.items()} == {("hindgate.outcome", "answered")}
    assert spans[-1].status.description == "ProviderError" and not any(span.events for span in spans)


def test_check_gives_the_verdict_on_each_claim_and_stores_nothing(local):
    client, messages = local(policy="default"), ferry.conversation()
    checked = client.post(
        "/api/check", json={"messages": messages, "draft": "SK-4410 costs $38.50. SK-7052 costs $99."}
    )
    assert (checked.json()["outcome"], checked.json().keys()) == ("review", {"outcome", "score", "reasons", "claims"})
    assert [claim["problem"] for claim in checked.json()["claims"]] == [None, "EXACT_MISMATCH"]
    assert client.get("/api/audit").json() == []
    for body in (
        {"draft": "Hello."},
        {"messages": [{"role": "pilot"}], "draft": "Hi."},
        {"messages": messages, "answer": "Hi."},
    ):
        refused = client.post("/api/check", json=body)
        assert (refused.status_code, refused.json()["outcome"]) == (422, "error")


@pytest.mark.parametrize(
    ("claim", "roles"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["operator"]}}),
        ("cognito:groups", {"cognito:groups": ["operator"]}),
        ("https://example.com/roles", {"https://example.com/roles": ["operator"]}),
    ],
)
def test_roles_are_read_from_the_claim_that_is_named_and_no_other(local, claim, roles):
    secret, provider = "0123456789" * 4, {"jwt_issuer": "ours", "jwt_audience": "hindgate"}
    token = jwt.encode({"sub": "olga", "iss": "ours", "aud": ["account", "hindgate"], "exp": 2**32, **roles}, secret)
    clients = [local(jwt_secret=secret, **provider, jwt_role_claim=each) for each in (claim, "role")]
    assert [each.get("/api/me", headers={"X-Api-Key": token}).json()["role"] for each in clients] == [
        "operator",
        "user",
    ]
