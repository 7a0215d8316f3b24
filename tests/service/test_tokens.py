"""Who gets in, on both running servers."""

import pytest

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity

pytestmark = pytest.mark.services


@pytest.fixture(params=["dev", "serve"])
def server(request, team):
    return getattr(team, request.param)


@pytest.fixture
def status(server, team):
    """Of a route for everyone, and of one for operators."""

    def of(token, **headers):
        client = server(token)
        client.headers.update(headers)
        if server is team.dev:
            return tuple(client.post(path, json={}).status_code for path in ("/threads", "/assistants/search"))
        return tuple(client.get(path).status_code for path in ("/api/me", "/api/reviews"))

    return of


def test_a_key_gives_its_role(status):
    assert (status("alice"), status("olga")) == ((200, 403), (200, 200))


def test_a_jwt_gives_its_role(server, status):
    assert status(server.sign()) == status(server.sign(role="operators-friend")) == (200, 403)
    assert status(server.sign(role="operator")) == status(server.sign(role=["x", "operator"])) == (200, 200)


@pytest.mark.parametrize("token", [None, "hg_unknown", "a.b.c", "x" * 4000], ids=lambda token: str(token)[:12])
def test_no_token_or_an_unknown_one_is_refused(status, token):
    assert status(token) == (401, 401)


@pytest.mark.parametrize(
    "fault",
    [
        {"exp": 1},
        {"exp": None},
        {"aud": "another-app"},
        {"iss": "another-provider"},
        {"sub": None},
        {"sub": "a\0b"},
        {"project": ["a", "b"]},
        {"unsigned": True},
        {"forged": True},
    ],
    ids=str,
)
def test_a_faulty_jwt_is_refused(server, status, fault):
    assert status(server.sign(role="operator", **fault)) == (401, 401)


def test_a_jwt_of_the_other_algorithm_is_refused(server, team, status):
    other = team.serve if server is team.dev else team.dev
    assert status(other.sign(role="operator")) == (401, 401)


def test_studios_header_is_no_token(status):
    assert status(None, **{"x-auth-scheme": "langsmith"}) == (401, 401)


def test_a_revoked_key_stops_working_with_no_restart(team, status):
    key, _ = change_keys(team.home / "keys.json", add=Identity(name="dave"))
    assert status(key) == (200, 403)
    change_keys(team.home / "keys.json", remove="dave")
    assert status(key) == (401, 401)


def test_a_key_may_come_as_langgraphs_clients_send_it(team, status):
    assert status(None, **{"X-Api-Key": team.serve.keys["olga"]}) == (200, 200)


def test_cognitos_access_token_names_its_client_in_place_of_an_audience(server, status):
    access = {"aud": None, "token_use": "access", "client_id": "hindgate"}
    assert status(server.sign(**access)) == (200, 403)
    for fault in ({"client_id": "another-app"}, {"token_use": None}, {"aud": "another-app"}):
        assert status(server.sign(**access | fault)) == (401, 401)
