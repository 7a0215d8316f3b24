"""Tokens as real providers shape them, and a key server that fails."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from hindgate.app.auth import verifier
from hindgate.app.auth.identity import UnauthenticatedError
from hindgate.app.auth.signing_keys import SigningKeys
from hindgate.app.auth.verifier import Verifier
from hindgate.core import ProviderError
from hindgate.wiring.settings import Settings
from support.servers import Response, Server

RSA, P521 = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP521R1())
RSA_JWK = jwt.algorithms.RSAAlgorithm.to_jwk(RSA.public_key(), as_dict=True) | {"kid": "rsa"}
EC_JWK = jwt.algorithms.ECAlgorithm.to_jwk(P521.public_key(), as_dict=True) | {"kid": "ec"}
KEYS, DOWN = Response({"keys": [RSA_JWK, EC_JWK]}), Response(status=503)


def token(algorithm="RS256", **claims):
    key, key_id = (P521, "ec") if algorithm == "ES512" else (RSA, "rsa")
    claims = {"sub": "ana", "iss": "provider", "aud": "hindgate", "exp": time.time() + 3600} | claims
    return jwt.encode(claims, key, algorithm, headers={"kid": key_id})


@pytest.fixture
def verify(monkeypatch):
    def verified(token, keys=KEYS):
        with Server(keys) as provider:
            for name, value in {"JWKS_URL": provider.url, "ISSUER": "provider", "AUDIENCE": "hindgate"}.items():
                monkeypatch.setenv(f"HINDGATE_JWT_{name}", value)
            return Verifier(Settings.load()).verify({"authorization": f"Bearer {token}"})

    return verified


@pytest.mark.parametrize("algorithm", ["PS384", "PS512", "ES512"])
def test_each_public_key_algorithm_is_accepted(verify, algorithm):
    assert verify(token(algorithm)).name == "ana"


def test_a_project_may_be_a_number_or_null(verify):
    assert [verify(token(project=each)).project for each in (7, 0, None)] == ["7", "0", "default"]
    with pytest.raises(UnauthenticatedError):
        verify(token(project=True))


def test_oktas_groups_make_no_operator_until_they_are_named(verify, monkeypatch):
    warned = []
    monkeypatch.setattr(verifier, "_warn_of_roles", warned.append)
    okta = token(groups=["Everyone", "operator"])
    assert (verify(okta).role, warned) == ("user", ["groups"])
    monkeypatch.setenv("HINDGATE_JWT_ROLE_CLAIM", "groups")
    assert verify(okta).role == "operator"


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", {"jwks_uri": "elsewhere"}, {"keys": []}, []], ids=str)
def test_a_url_that_gives_no_keys_is_blamed_and_not_the_token(verify, body):
    with pytest.raises(ProviderError, match=r"no signing keys.*HINDGATE_JWT_JWKS_URL"):
        verify(token(), Response(body))


def test_known_keys_outlast_an_outage_for_a_day():
    now, signed = 0, token()
    with Server(KEYS, DOWN) as provider:
        keys = SigningKeys(provider.url, lambda: now)
        keys.key_for(signed)
        now = 3600
        assert [keys.key_for(signed).key_id for _ in range(5)] == ["rsa"] * 5
        assert len(provider.requests) == 2
        now = 25 * 3600
        with pytest.raises(ProviderError, match="cannot fetch"):
            keys.key_for(signed)


def test_a_new_key_is_fetched_and_a_withdrawn_one_stops_working():
    now = 0
    with Server(Response({"keys": [RSA_JWK]}), KEYS, Response({"keys": [EC_JWK]})) as provider:
        keys = SigningKeys(provider.url, lambda: now)
        keys.key_for(token())
        now = 60
        assert keys.key_for(token("ES512")).key_id == "ec"
        now = 600
        with pytest.raises(jwt.InvalidKeyError):
            keys.key_for(token())


def test_a_known_key_does_not_wait_for_a_slow_fetch():
    now, asked, answered = 0, threading.Event(), threading.Event()

    def slowly(request):
        asked.set()
        answered.wait(30)
        return KEYS

    with Server(KEYS, slowly) as provider, ThreadPoolExecutor() as pool:
        keys = SigningKeys(provider.url, lambda: now)
        keys.key_for(token())
        now = 3600
        fetching = pool.submit(keys.key_for, token())
        assert asked.wait(30)
        assert keys.key_for(token()).key_id == "rsa"
        assert not fetching.done()
        answered.set()
