"""Both servers as real processes on one ledger, and the service in process for the quick tests."""

import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from fastapi.testclient import TestClient

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.app.service.app import create_app
from support.scripts import GOOD, Rig
from support.servers import Response, Server, completion
from support.studio import dev_server, service

HERE = Path(__file__).parent
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, but each client would take its time to make one
SECRET = "a secret that only these tests know, 0123456789"
PROVIDER = {"HINDGATE_JWT_ISSUER": "our-provider", "HINDGATE_JWT_AUDIENCE": "hindgate"}


def _rsa_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _signer(own_key, wrong_key, algorithm):
    def sign(forged=False, unsigned=False, **changes):
        claims = {"sub": "carol", "iss": "our-provider", "aud": "hindgate", "exp": time.time() + 3600} | changes
        claims = {name: value for name, value in claims.items() if value is not None}
        key = None if unsigned else wrong_key if forged else own_key
        return jwt.encode(claims, key, "none" if unsigned else algorithm, headers={"kid": "one"})

    return sign


class Running:
    """`server("alice")` is a client with her key. Anything else is sent as the token."""

    def __init__(self, url, log, keys, sign):
        self.url, self.log, self.keys, self.sign = url, log, keys, sign

    def __call__(self, who=None):
        headers = {"Authorization": f"Bearer {self.keys.get(who, who)}"} if who else {}
        headers["Connection"] = "close"  # so that a client needs no closing
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=TLS)


@pytest.fixture(scope="session")
def team(tmp_path_factory):
    """API keys on both servers; HS256 on the LangGraph server, and RS256 on the service."""
    home, private = tmp_path_factory.mktemp("team"), _rsa_key()
    roles = {"alice": "user", "bob": "user", "olga": "operator"}
    keys = {name: change_keys(home / "keys.json", Identity(name=name, role=role))[0] for name, role in roles.items()}
    public = jwt.algorithms.RSAAlgorithm.to_jwk(private.public_key(), as_dict=True) | {"kid": "one"}
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        jwks = stack.enter_context(Server(Response({"keys": [public]})))
        worker = stack.enter_context(Server(completion(GOOD)))
        memory = stack.enter_context(Server(Response(status=404)))
        settings = PROVIDER | {
            "PYTHONPATH": f"{HERE}:{HERE.parent}:{HERE.parents[1] / '.dev'}",
            "HINDGATE_HOME": home,
            "HINDGATE_API_KEYS": home / "keys.json",
            "HINDGATE_GRAPH": "served_graph:graph",
            "HINDGATE_GOVERNANCE": "false",
            "HINDGATE_MEMORY_URL": memory.url,
            "HINDGATE_WORKER_URL": worker.url,
            "HINDGATE_WORKER_MODEL": "test",
            "HINDGATE_JUDGE": "chat",
        }
        starting = (
            dev_server(tmp_path_factory.mktemp("dev"), **settings, HINDGATE_JWT_SECRET=SECRET),
            service(tmp_path_factory.mktemp("serve"), **settings, HINDGATE_JWT_JWKS_URL=jwks.url),
        )
        dev, serve = [started.result() for started in [pool.submit(stack.enter_context, each) for each in starting]]
        yield SimpleNamespace(
            dev=Running(*dev, keys, _signer(SECRET, SECRET[::-1], "HS256")),
            serve=Running(*serve, keys, _signer(private, _rsa_key(), "RS256")),
            worker=worker,
            home=home,
        )


@pytest.fixture
def local(monkeypatch):
    """The service with no auth, in process. Keywords are settings."""

    def client(*drafts, caller="127.0.0.1", policy="baseline", **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"HINDGATE_{name.upper()}", str(value))
        app = create_app(Rig(*drafts, policy=policy).agent)
        return TestClient(app, base_url="http://127.0.0.1:8377", client=(caller, 1234))

    return client
