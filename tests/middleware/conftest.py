import pytest
from actions.till import HostedTill


@pytest.fixture
def till(tmp_path):
    built = []

    def build(*steps, **options):
        built.append(HostedTill(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}", *steps, **options))
        return built[-1]

    yield build
    for each in built:
        each.close()
