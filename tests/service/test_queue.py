"""The queue's pages on both databases, and the feed as webhooks."""

import json
import threading

import pytest
from actions.till import LARGE, OPERATOR, Till
from fastapi.testclient import TestClient
from standardwebhooks.webhooks import Webhook

from hindgate.app.service import webhooks
from hindgate.app.service.app import create_app
from hindgate.core import ConfigError
from hindgate.wiring.settings import Settings
from support.queues import copies
from support.servers import Response, Server

SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
def shop(tmp_path, ledger_url):
    yield (till := Till(tmp_path, ledger_url, LARGE, LARGE))
    till.close()


def client_of(shop):
    return TestClient(create_app(shop.agent), base_url="http://127.0.0.1", client=("127.0.0.1", 1))


def test_every_review_is_reached_counted_and_found(shop):
    shop.say("Pay Zoë's bill, 100% of it.")
    copies(shop.agent, held := shop.say("yes").review_id, 11)
    shop.say(thread="other")
    client = client_of(shop)

    def page(**query):
        return client.get("/api/queue", params=query).raise_for_status().json()

    pages = [page(offset=offset, limit=5, order="expiry") for offset in (0, 5, 10)]
    assert [row["id"] for each in pages for row in each["rows"]] == [*(f"r-{n:016}" for n in range(11, 0, -1)), held]
    assert (pages[0]["matching"], pages[0]["kinds"], pages[0]["tools"]) == (
        12,
        {"action": 12, "confirm": 1},
        {"pay": 13},
    )
    searches = {"ZOË 100%": 12, "customer-1": 3, "customer_1": 0, "1%t": 0, "conversation": 0}
    assert {text: page(search=text)["matching"] for text in searches} == searches
    assert (page(kind="confirm")["matching"], page(tool="tip")["rows"]) == (1, [])
    client.post(f"/api/reviews/{held}/presence").raise_for_status()
    assert shop.ledger.waiting.viewers() == [("local", held)]


def test_events_are_signed_sent_again_after_a_failure_and_hold_no_text(shop, monkeypatch):
    shop.say("Pay my earlier bill.", thread="before")
    monkeypatch.setattr(webhooks, "_FIRST_WAIT", 0)
    with Server(Response(status=503), Response()) as hook:
        monkeypatch.setenv("HINDGATE_WEBHOOK_URLS", f"{hook.url}/in")
        monkeypatch.setenv("HINDGATE_WEBHOOK_SECRET", SECRET)
        replicas = [webhooks.Endpoint(f"{hook.url}/in", Settings.load(), shop.ledger) for _ in range(2)]
        shop.say()
        shop.agent.settle(shop.say("yes").review_id, "approve", OPERATOR)
        for endpoint in replicas * 2:
            endpoint.catch_up()
    bodies = [Webhook(SECRET).verify(json.dumps(each.body), each.headers) for each in hook.requests]
    assert hook.requests[0].headers["webhook-id"] == hook.requests[1].headers["webhook-id"]
    assert sorted((body["type"], body["data"]["kind"]) for body in bodies[1:]) == [
        (f"review.{type}", kind) for type in ("opened", "settled") for kind in ("action", "confirm")
    ]
    assert not any(word in json.dumps(bodies) for word in ("Savings", "bill", "Happy", "before"))


def test_the_service_tells_a_chat_tool_of_what_waits(tmp_path, monkeypatch):
    delivered = threading.Event()

    def accept(_):
        delivered.set()
        return Response()

    with Server(accept) as hook:
        for name, value in {"URLS": hook.url, "SECRET": SECRET, "EVENTS": "waiting", "TEXT": "true"}.items():
            monkeypatch.setenv(f"HINDGATE_WEBHOOK_{name}", value)
        shop = Till(tmp_path, f"sqlite:///{tmp_path / 'ledger.db'}", LARGE)
        with client_of(shop):
            shop.say()
            reply = shop.say("yes")
            assert delivered.wait(30)
    [sent] = hook.requests
    assert sent.body["text"] == f"Review {reply.review_id} (action, pay) waits for an operator."
    assert sent.body["data"]["reply"]["text"] == reply.text
    shop.close()


def test_a_webhook_needs_a_secret(monkeypatch):
    monkeypatch.setenv("HINDGATE_WEBHOOK_URLS", "http://127.0.0.1:9/a http://127.0.0.1:9/b")
    with pytest.raises(ConfigError, match="needs HINDGATE_WEBHOOK_SECRET"):
        Settings.load()
