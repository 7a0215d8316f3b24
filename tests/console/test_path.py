"""Finding a request, and reading what became of it."""

import pytest
from playwright.sync_api import expect

from console.screens import press, submit, visit
from console.shop import QUESTION, TRUE
from hindgate.core import Call, ProviderError

pytestmark = pytest.mark.services


def test_each_sentence_has_a_result_and_a_denied_call_says_so(console, store):
    store.hold_draft()
    store.agent.act("refund_order", {"order_id": "#W1001", "amount_cents": 99_000_00}, user="alice")
    page = console(store.agent, "path")
    expect(page.locator("tbody .badge")).to_have_text(["denied", "held"])
    page.get_by_role("link", name=QUESTION).click()
    results = page.locator(".timeline > li", has=page.get_by_text("review", exact=True)).first.locator(".reasons li")
    expect(results).to_have_count(2)
    expect(results.first).to_contain_text("passed")
    expect(results.first).to_contain_text("warranty of 2 years")
    expect(results.last.locator(".badge.bad")).to_be_visible()

    page.go_back()
    page.get_by_role("link", name="refund_order").click()
    expect(page.locator(".timeline .row > .badge")).to_have_text(["deny"])


def test_a_request_that_failed_is_listed_as_an_error_wherever_it_failed(console, store, monkeypatch):
    def down(*_, **__):
        raise ProviderError("memory", "is away")

    store.will_say(Call(name="get_order", args={"order_id": "#W1001"}), ProviderError("worker", "is out of order"))
    with pytest.raises(ProviderError):
        store.agent.ask("Where is my order?", user="alice")
    monkeypatch.setattr(store.memory, "recall", down)
    with pytest.raises(ProviderError):
        store.agent.ask(QUESTION, user="alice")
    page = console(store.agent, "path")
    expect(page.locator("tbody .badge")).to_have_text(["error", "error"])
    page.get_by_role("link", name="Where is my order?").click()
    expect(page.locator(".timeline > li").first).to_contain_text("recall")
    expect(page.locator(".timeline > li.bad").last).to_contain_text("worker: ")
    page.go_back()
    page.get_by_role("link", name=QUESTION).click()
    expect(page.locator(".timeline > li")).to_contain_text("memory: is away")


def test_requests_that_share_an_id_are_told_apart_and_found_by_user_or_text(console, store):
    store.will_say(TRUE, TRUE)
    asked = {"alice": QUESTION, "bob": "Émile's espresso machine: what warranty has it?"}
    for user, message in asked.items():
        store.agent.ask(message, user=user, request_id="1")
    page = console(store.agent, "decisions")
    page.locator("tbody").get_by_role("link").last.click()
    expect(page.locator(".message")).to_have_text(asked["alice"])

    submit(page, "Words of the message, or a request id", "éMILE")
    expect(page.locator("tbody a")).to_have_text([asked["bob"]])
    visit(page, "Path")
    expect(page.locator("tbody a")).to_have_count(2)
    page.get_by_label("User", exact=True).fill("alice")
    press(page, "Find")
    expect(page.locator("tbody a")).to_have_text([asked["alice"]])

    page.goto(f"{page.url.partition('#')[0]}#/path?id=1")
    page.get_by_role("region", name="Whose request?").get_by_role("link", name="alice").click()
    expect(page.locator(".message")).to_have_text(asked["alice"])
