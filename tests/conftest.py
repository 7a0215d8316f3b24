"""Every test has a home of its own. Those that need real services share one set of them."""

import os
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import hypothesis
import platformdirs
import psycopg
import pytest

from hindgate.adapters.embedded import Services

hypothesis.settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("repeatable")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "live_home" in item.fixturenames:
            item.add_marker(pytest.mark.services)
        if item.get_closest_marker("services"):
            item.add_marker(pytest.mark.xdist_group(_group_of(item)))


def _group_of(item):
    """In a parallel run one process has the services to itself, and another may take the tests of the ledger alone."""
    is_on_postgres = hasattr(item, "callspec") and item.callspec.params.get("ledger_url") == "postgres"
    return "postgres" if is_on_postgres and "live" not in item.fixturenames else "services"


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith("HINDGATE_") and name != "HINDGATE_CACHE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HINDGATE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HINDGATE_GOVERNANCE", "false")


def _services(home):
    return Services(home, Path(os.environ.get("HINDGATE_CACHE") or platformdirs.user_cache_path("hindgate")))


@pytest.fixture(scope="session")
def live_home(tmp_path_factory):
    """Services start on first use. Set TEST_LIVE_HOME to keep them running from one run to the next."""
    if kept := os.environ.get("TEST_LIVE_HOME"):
        yield Path(kept)
        return
    home = tmp_path_factory.mktemp("live")
    yield home
    _services(home).destroy()


@pytest.fixture(scope="session")
def live_services(live_home):
    return _services(live_home)


@pytest.fixture
def live(own_settings, live_home, monkeypatch):
    monkeypatch.setenv("HINDGATE_HOME", str(live_home))
    return live_home


@pytest.fixture
def user():
    return f"user-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def postgres_url(live_services):
    server, name = live_services.postgres(), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def ledger_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'ledger.db'}"
