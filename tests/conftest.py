"""Every test has a home of its own. Those that need real services share one set of them."""

import gc
import os
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import hypothesis
import platformdirs
import psycopg
import pytest

from hindgate.adapters.embedded import Services
from hindgate.adapters.ledger.database import Database
from support import speed

hypothesis.settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("repeatable")

speed.share_compiled_statements()
gc.set_threshold(100_000)  # at Python's 700, a fifth of a test's time goes to looking for garbage


def pytest_collection_finish():
    """Spare the garbage collector the modules and tests, which stay to the end."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "live_home" in item.fixturenames:
            item.add_marker(pytest.mark.services)
        if item.get_closest_marker("services") and (group := _group_of(item)):
            item.add_marker(pytest.mark.xdist_group(group))


def _group_of(item):
    """Return the group of tests that share a process with this one in a parallel run, or None if any process will do.

    One process has the services to itself, and another may take the tests that need only PostgreSQL.
    """
    ledger = item.callspec.params.get("ledger_url") if hasattr(item, "callspec") else None
    if "live" in item.fixturenames:
        return "services"
    if ledger == "postgres" or "postgres_url" in item.fixturenames:
        return "postgres"
    if ledger == "sqlite" and "processes" in item.fixturenames:
        return None
    return "services"


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith("HINDGATE_") and name != "HINDGATE_CACHE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HINDGATE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HINDGATE_GOVERNANCE", "false")


@pytest.fixture(autouse=True)
def copied_ledgers(monkeypatch):
    """A new SQLite ledger is a copy of a migrated one. The tests of the migrations override this."""
    monkeypatch.setattr(Database, "migrate", speed.copy_or_migrate)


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
