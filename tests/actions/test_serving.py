"""The service's part in once-only actions."""

import threading

import pytest
from actions.till import PAY
from fastapi.testclient import TestClient

from hindgate.app.service.app import create_app
from hindgate.core import ProviderError


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


def client(app):
    return TestClient(app, base_url="http://127.0.0.1", client=("127.0.0.1", 1))


def test_the_service_recovers_another_graph_whose_reviews_it_settles(till):
    shop = till(PAY)
    review_id = shop.say().review_id
    with pytest.raises(ProviderError, match="records"):
        till(records=lambda *_: 1 / 0).agent.settle(review_id, "approve", "alice")
    finished, finish_review = threading.Event(), shop.ledger.finish_review

    def finish_and_signal(*args, **options):
        result = finish_review(*args, **options)
        finished.set()
        return result

    shop.ledger.finish_review = finish_and_signal
    with client(create_app(till(tools=[]).agent, lambda review: shop.agent)):
        assert finished.wait(30)
    assert shop.paid == [1000]


def test_an_operator_cannot_type_a_customers_yes(till):
    shop = till(PAY)
    shop.say()
    refused = client(create_app(shop.agent)).post(
        "/api/ask", json={"message": "yes", "user": "alice", "thread_id": "t"}
    )
    assert (refused.status_code, "waits for the customer" in refused.text, shop.paid) == (409, True, [])
