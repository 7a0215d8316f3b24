import multiprocessing

import pytest
from actions.till import HostedTill, Till


def pytest_generate_tests(metafunc):
    """A test of the action gate runs through the graph and through the middleware, unless it is marked."""
    if "kind" in metafunc.fixturenames:
        kinds = [Till] if metafunc.definition.get_closest_marker("graph_only") else [Till, HostedTill]
        metafunc.parametrize("kind", kinds, ids=["graph", "middleware"][: len(kinds)])


@pytest.fixture
def till(tmp_path, ledger_url, kind):
    """Builds a graph. A second one shares only the ledger and the payments, as after a restart."""
    built = []

    def build(*steps, **options):
        built.append(kind(tmp_path, ledger_url, *steps, **options))
        return built[-1]

    yield build
    for each in built:
        each.close()


@pytest.fixture(scope="session")
def processes():
    """Real processes that do not each pay for the imports."""
    context = multiprocessing.get_context("forkserver")
    slow = ["pytest", "alembic.command", "hindgate.adapters.ledger.postgres_checkpoints"]
    slow += ["hindgate.graph.agent", "hindgate.graph.middleware.middleware"]
    context.set_forkserver_preload(slow)
    return context
