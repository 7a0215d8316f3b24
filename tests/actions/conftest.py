import multiprocessing

import pytest
from actions.till import Till


@pytest.fixture
def till(tmp_path, ledger_url):
    """Builds a graph. A second one shares only the ledger and the payments, as after a restart."""
    built = []

    def build(*steps, **options):
        built.append(Till(tmp_path, ledger_url, *steps, **options))
        return built[-1]

    yield build
    for each in built:
        each.close()


@pytest.fixture(scope="session")
def processes():
    """Real processes that do not each pay for the imports."""
    context = multiprocessing.get_context("forkserver")
    slow = ["pytest", "alembic.command", "hindgate.graph.agent", "hindgate.adapters.ledger.postgres_checkpoints"]
    context.set_forkserver_preload(slow)
    return context
