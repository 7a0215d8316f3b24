import pytest
from streaming import typist


@pytest.fixture(autouse=True)
def paced(monkeypatch):
    typist.Pace.install(monkeypatch)


@pytest.fixture(params=[typist.graph, typist.hosted], ids=["graph", "middleware"])
def build(request):
    return request.param
