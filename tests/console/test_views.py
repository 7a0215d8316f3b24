from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from console.screens import MARKUP, press, submit, visit
from console.shop import QUESTION, REFUND, TRUE, WARRANTY, Store
from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.core import Fact, Note, ProviderError
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph

pytestmark = pytest.mark.services


def test_an_answer_shows_its_progress_its_citation_and_its_path(console, store):
    store.will_say(ProviderError("worker", "is out of order"), TRUE, TRUE)
    page = console(store.agent, "ask")
    submit(page, "Message", QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("worker: ")
    expect(page.get_by_label("Message")).to_have_value(QUESTION)
    press(page, "Send")
    press(page, "m1")
    expect(page.get_by_role("dialog")).to_contain_text(WARRANTY)
    expect(page.get_by_role("dialog")).to_contain_text("Mar 14, 2025")
    page.keyboard.press("Escape")
    expect(page.get_by_label("Progress").last).to_contain_text("preflight")

    submit(page, "Message", "Which warranty does the espresso machine have, again?")
    expect(page.get_by_text("answered")).to_have_count(2)
    assert any(QUESTION in message.text for message in store.worker.calls[-1])

    page.get_by_label("Conversation").get_by_role("link", name="Path").first.click()
    nodes = ["recall", "preflight", "worker", "review", "invariants", "release"]
    expect(page.locator(".timeline .row > b")).to_have_text(nodes)
    expect(page.locator(".took")).to_have_count(3)


def test_the_log_is_charted_filtered_verified_and_leads_to_paths(console, store):
    held = store.hold_refund()
    store.agent.settle(held.review_id, "approve", {"name": "olga", "role": "operator"})
    page = console(store.agent, "decisions")
    expect(page.locator(".chart rect.warn")).to_contain_text("1 REFER")
    page.get_by_label("Decision", exact=True).select_option("REFER")
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(1)
    press(page, "Verify the chain")
    expect(page.get_by_text("The chain is intact")).to_be_visible()

    page.locator("tbody").get_by_role("link").click()
    waits = ["action_review", "hold", "human_review"]
    acts = ["action_review", "execute", "worker", "review", "invariants", "release"]
    expect(page.locator(".timeline .row > b")).to_have_text(["recall", "preflight", "worker", *waits, *waits, *acts])
    store.agent.forget(user="alice")
    page.reload()
    expect(page.get_by_text("text was erased")).to_be_visible()


def test_the_explorer_names_channels_and_the_walk(console, tmp_path):
    step = {"document_id": "a", "text": "Mira owns billing.", "score": 0.8, "entity": "Mira"}
    facts = [
        Fact(text="It is billing by meaning.", document_id="a", scores={"semantic": 0.7, "server_rank": 2}),
        Fact(
            text="It is billing by word.", document_id="b", scores={"keyword": 3.1, "server_rank": 1}, entities=["Mira"]
        ),
        Fact(text="It is billing by link.", document_id="c", scores={"server_rank": 3}),
        Fact(text="It is billing by steps.", document_id="d", path=[step]),
    ]
    page = console(Store(tmp_path, facts).agent, "memory?tab=recall")
    page.get_by_label("Walk").select_option("off")
    submit(page, "Question", "Billing?")
    expect(page.locator(".item", has_text="by meaning").locator(".badge")).to_have_text(["semantic"])
    expect(page.locator(".item", has_text="by word").locator(".badge")).to_have_text(["keyword", "Mira"])
    expect(page.locator(".item", has_text="by link")).to_contain_text("graph or timeserver rank 3")
    expect(page.get_by_label("The walk's path")).to_contain_text("Mira owns billing.")


def test_real_memory_is_written_searched_and_seen_as_it_was(console, live, user, tmp_path):
    graph = build_graph(worker=ScriptedWorker(), judge=ScriptedJudge(), ledger=f"sqlite:///{tmp_path / 'ledger.db'}")
    agent = Agent(graph)
    old = Note(text="The staging database uses port 5432.", document_id="old", at=datetime(2024, 1, 5, tzinfo=UTC))
    new = Note(text="The staging database uses port 6432.", document_id="new", supersedes="old")
    agent.remember([old, new], user=user)
    page = console(agent, f"memory?user={user}")
    page.get_by_label("Something to remember").fill("Mira looks after the staging database.")
    press(page, "Remember")
    expect(page.get_by_text("Remembered as a fact")).to_be_visible()
    expect(page.locator(".memory", has_text="superseded").locator("blockquote")).to_contain_text("6432")

    page.get_by_role("link", name="Try a question").click()
    expect(page.get_by_label("Question")).to_be_visible()
    page.get_by_label("User").fill(user)
    submit(page, "Question", "Which port does the staging database use?")
    expect(page.locator(".item", has_text="superseded by new").locator("blockquote")).to_contain_text("6432")
    expect(page.locator(".item", has_text="Mira looks after")).to_contain_text("semantic")
    page.get_by_label("As of").fill("2024-06-01T00:00")
    press(page, "Recall")
    expect(page.locator(".item > div > .text")).to_have_text([old.text])
    expect(page.get_by_text("superseded")).to_have_count(0)
    agent.forget(user=user)


def test_briefs_are_compared_on_the_fictional_history(console, store):
    page = console(store.agent, "briefs", desk=Desk(memory=ScriptedMemory(), judge=ScriptedJudge()))
    expect(page.get_by_text("No negotiations on record")).to_be_visible()
    press(page, "Load the fictional history")
    on, off = (page.get_by_role("region", name=f"Memory {each}") for each in ("on", "off"))
    expect(off).to_contain_text("(prior)")
    expect(on).to_contain_text("finance director")
    expect(off).not_to_contain_text("finance director")
    expect(page.get_by_role("region", name="Playbook history")).to_contain_text("Version 3")
    on.locator(".line", has_text="finance director").first.get_by_role("button").click()
    expect(page.get_by_role("dialog").locator("time").first).to_be_visible()


def test_a_user_signs_in_sees_only_their_part_and_confirms(console, tmp_path, monkeypatch):
    key, _ = change_keys(tmp_path / "keys.json", Identity(name="alice"))
    monkeypatch.setenv("HINDGATE_API_KEYS", str(tmp_path / "keys.json"))
    store = Store(tmp_path)
    store.will_say(REFUND, "Refunded $249.00 to Visa ending 4242 for order #W1001.")
    page = console(store.agent, "queue", refusals=[401])
    submit(page, "Token", "hg_mistyped")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    submit(page, "Token", key)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Ask", "Memory", "Briefs"])

    submit(page, "Message", "Please refund the espresso machine.")
    press(page, "Confirm")
    expect(page.locator(".reply .badge")).to_have_text(["waiting for a person"])
    store.agent.settle(store.agent.reviews()[0].id, "approve", {"name": "olga", "role": "operator"})
    expect(page.locator(".reply").last).to_contain_text("Refunded $249.00")

    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_stored_markup_stays_text_and_fits_a_phone(console, tmp_path):
    store = Store(tmp_path, [Fact(text=f"{WARRANTY} {MARKUP}", document_id=MARKUP, entities=[MARKUP])])
    store.hold_draft(f"{QUESTION} {MARKUP}", f"It lasts 7 years {MARKUP} [m1].", user="<b>eve</b>")
    page = console(store.agent, viewport={"width": 375, "height": 700}, color_scheme="dark")

    def shows_text(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main img, main script, dialog img, dialog script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

    shows_text(".held")
    expect(page.locator(".waiting")).to_contain_text("<b>eve</b>")
    press(page, "m1")
    shows_text("dialog .item")
    press(page, "Close")
    page.locator(".subject").get_by_role("link").click()
    shows_text(".timeline")
    visit(page, "Path")
    shows_text("tbody")
    visit(page, "Memory")
    shows_text(".memory")
    page.get_by_role("link", name="Try a question").click()
    submit(page, "Question", QUESTION)
    shows_text(".item")
    visit(page, "Ask")
    store.will_say(f"{WARRANTY[:-1]} {MARKUP} [m1].")
    submit(page, "Message", QUESTION)
    shows_text(".reply .text")


def test_each_view_says_when_it_is_loading_failing_or_empty(console, store):
    page = console(store.agent, "ask", desk=Desk(memory=ScriptedMemory(), judge=ScriptedJudge()), refusals=[502])
    expect(page.get_by_text("No messages yet")).to_be_visible()
    expect(page.get_by_text("None yet.")).to_be_visible()
    empty = {"Queue": "Nothing is", "Path": "No requests", "Briefs": "No negotiations", "Decisions": "No decisions"}
    empty |= {"Overview": "No replies"}
    held = []
    for view, text in empty.items():
        page.route("**/api/**", lambda route: held.append(route), times=1)
        with page.expect_request("**/api/**"):
            visit(page, view)
        expect(page.get_by_text("Loading…").first).to_be_visible()
        held.pop().fulfill(status=502, json={"error": "the ledger is down"})
        expect(page.get_by_role("alert")).to_have_text("The ledger is down.")
        press(page, "Try again")
        expect(page.get_by_text(text)).to_be_visible()
