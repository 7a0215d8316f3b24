"""The service with no auth, its limits, and odd input."""

import asyncio
import json
import runpy
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.app.auth.verifier import Verifier
from hindgate.app.cli import serve
from hindgate.app.service.guards import SECURITY_HEADERS
from hindgate.core import ConfigError, InputError
from hindgate.graph.compiled import parts_of
from hindgate.wiring.settings import Settings
from support.scripts import ALICE, ASK, GOOD, Rig, said

JSON = {"Content-Type": "application/json"}


def test_with_no_auth_serve_binds_loopback_only(monkeypatch):
    bound = []
    monkeypatch.setattr("uvicorn.run", lambda _, host, **options: bound.append(host))
    refused = CliRunner().invoke(serve.app, ["serve", "--host", "0.0.0.0"]).exception
    assert isinstance(refused, ConfigError) and "loopback only" in str(refused)
    CliRunner().invoke(serve.app, ["serve"])
    assert bound == ["127.0.0.1"]


def test_the_production_profile_needs_auth():
    with pytest.raises(ConfigError, match="needs auth"):
        Verifier(Settings(profile="production"))


def test_with_no_auth_other_pages_and_machines_are_refused(local):
    client = local()
    assert client.get("/api/me", headers={"Origin": "http://127.0.0.1:8377"}).json()["role"] == "operator"
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Host": "other.example:8377"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.get("/api/me", headers=headers).status_code == 403, headers
    assert local(caller="192.0.2.1").get("/api/me").status_code == 403


def test_an_unexpected_error_has_the_security_headers(local, monkeypatch):
    app = local().app
    monkeypatch.setattr(parts_of(app.state.parts.agent.graph).ledger.threads, "scope", lambda _: 1 / 0)
    client = TestClient(app, "http://127.0.0.1:8377", raise_server_exceptions=False, client=("127.0.0.1", 1234))
    response = client.get("/health")
    assert response.status_code == 500
    assert {name: response.headers[name] for name in SECURITY_HEADERS} == SECURITY_HEADERS


def test_the_full_graph_refuses_a_user_whom_a_server_let_through():
    rig = Rig(GOOD)
    signed_in = {"langgraph_auth_user": {"identity": "alice"}, "langgraph_auth_permissions": ["user"]}
    with pytest.raises(InputError, match="operator role"):
        rig.graph.invoke(said(), {"configurable": {"thread_id": "t", **signed_in}}, context=ALICE)
    assert rig.calls == (0, 0, 0)


def test_the_langgraph_servers_hook_refuses_webhooks_and_floods(monkeypatch, tmp_path):
    """Called directly: the running server refuses a loopback webhook before it asks the hook."""
    change_keys(tmp_path / "keys.json", add=Identity(name="olga"))
    monkeypatch.setenv("HINDGATE_API_KEYS", str(tmp_path / "keys.json"))
    monkeypatch.setenv("HINDGATE_REQUESTS_A_MINUTE", "1")
    hooks = runpy.run_module("hindgate.app.server.auth")
    olga = SimpleNamespace(identity="olga", project="default", role="operator")
    ctx = SimpleNamespace(user=olga, resource="threads", action="create_run")
    for reason in ("webhooks are off", "over the limit of 1 "):
        with pytest.raises(hooks["Refusal"], match=reason):
            asyncio.run(hooks["authorize"](ctx, {"kwargs": {"webhook": "/hook"}}))


def test_a_long_message_and_a_deep_body_are_refused(local):
    client = local()
    long = client.post("/api/ask", json={"message": "a" * 8001})
    assert long.status_code == 422 and "over the limit of 8,000" in long.json()["error"]
    deep = client.post("/api/ask", content="[" * 33 + "]" * 33, headers=JSON)
    assert (deep.status_code, deep.json()["error"]) == (400, "the body is nested more than 32 deep")
    assert client.post("/api/remember", json={"text": 'A "quote' + "[" * 99}).status_code == 200


def test_a_flood_is_refused_and_health_still_answers(local):
    client = local(requests_a_minute=2)
    *allowed, refused = [client.get("/api/me") for _ in range(3)]
    assert [each.status_code for each in (*allowed, refused, client.get("/health"))] == [200, 200, 429, 200]
    assert "2 requests a minute" in refused.json()["error"] and refused.headers["retry-after"]


ODD = ['"a\\u0000b"', '"a\\ud800b"', "NaN", "-Infinity", "1e999", "9" * 30, "9" * 5000, '{"a\\ud800": "\\u0000"}']
FIELDS = {
    "ask": ({"message": ASK}, ["message", "thread_id", "request_id", "agent", "user"]),
    "remember": ({"text": "We use SQLite."}, ["text", "document_id", "at", "data", "entities"]),
    "reviews/unknown/settle": ({"type": "edit"}, ["text", "args"]),
}


@pytest.mark.parametrize("path", FIELDS)
def test_an_odd_value_is_the_callers_error(local, path):
    client, (body, fields) = local(), FIELDS[path]
    for field in fields:
        for odd in ODD:
            content = json.dumps(body | {field: "ODD"}).replace('"ODD"', odd)
            response = client.post(f"/api/{path}", content=content, headers=JSON)
            assert response.is_client_error and response.json()["error"], (field, odd[:30])


def test_an_odd_request_is_the_callers_error(local):
    client = local()
    responses = [client.post("/api/ask", content=body, headers=JSON) for body in (b"", b"\xff\xfe{", b'{"\\ud800": 1}')]
    responses += [client.get(path) for path in ("/api/events?after=" + "9" * 30, "/api/events?limit=nan", "/%00")]
    responses += [
        client.post("/api/reviews/a%00b/settle", json={"type": "approve"}),
        client.post("/api/remember", json={"text": "Long ago.", "at": "0001-01-01T00:00:00+14:00"}),
    ]
    assert [each.request for each in responses if not (each.is_client_error and each.json()["error"])] == []
