import pytest
from playwright.sync_api import expect

from console.shop import FALSE, LEAK, WARRANTY, Store
from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.core import Actor, Call
from support.queues import copies

pytestmark = pytest.mark.services


def region(page, name):
    return page.get_by_role("region", name=name)


def showing(page, reply):
    expect(page.locator(".subject")).to_contain_text(reply.review_id)


def test_drafts_are_read_and_settled_by_keyboard(console, store):
    first, second, third = (store.hold_draft(user=name) for name in ("alice", "bob", "carol"))
    page = console(store.agent)
    expect(page.locator("mark")).to_have_text(FALSE)
    expect(region(page, "Evidence")).to_contain_text(WARRANTY)
    expect(region(page, "Reasons")).to_contain_text("EXACT_MISMATCH")
    expect(page.locator(".nearest")).to_contain_text(WARRANTY)

    page.get_by_label("Note for the record").press_sequentially("jar")
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    showing(page, second)
    page.keyboard.press("k")
    showing(page, first)
    assert store.status(first) == "open"

    expect(page.get_by_label("Note for the record")).to_have_value("jar")
    page.keyboard.press("a")
    page.keyboard.press("Control+Enter")
    showing(page, second)
    page.keyboard.press("e")
    page.get_by_label("Reply to the customer").clear()
    page.keyboard.type("Two years, parts and labour.")
    page.keyboard.press("Control+Enter")
    showing(page, third)
    page.keyboard.press("r")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert [store.status(each) for each in (first, second, third)] == ["approved", "edited", "rejected"]
    assert store.agent.review(second.review_id).reply.text == "Two years, parts and labour."


def test_an_action_stands_beside_its_record_and_runs_once_approved(console, store):
    store.hold_refund()
    page = console(store.agent)
    expect(region(page, "Evidence")).to_contain_text(LEAK)
    expect(region(page, "Current record")).to_contain_text("delivered")
    expect(region(page, "Reasons")).to_contain_text("need an operator")

    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("alice is told: Refunded $249.00")).to_be_visible()
    assert len(store.refunds()) == 1


def test_every_write_of_a_proposal_is_shown(console, store):
    parts = [Call(name="refund_order", args={"order_id": "#W1001", "amount_cents": cents}) for cents in (1000, 2500)]
    store.propose(parts, "Please refund $10 and $25 of order #W1001.")
    page = console(store.agent)
    page.get_by_label("Kind").select_option("confirm")
    expect(region(page, "Awaits the customer").locator(".held")).to_contain_text(["$10.00", "$25.00"])

    page.keyboard.press("r")
    expect(page.get_by_role("alert")).to_contain_text("Reject these 2 actions")


def test_a_message_that_arrives_while_an_action_is_on_screen_is_shown_before_it_is_approved(console, store):
    held = store.hold_refund()
    page = console(store.agent)
    showing(page, held)
    store.worker.steps.insert(0, "Glad to hear it.")
    store.agent.ask("It has <b>stopped</b> leaking.", user="alice", thread_id=held.thread_id)

    expect(page.locator(".subject .warn")).to_contain_text("It has <b>stopped</b> leaking.", timeout=15_000)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("alice is told: Refunded $249.00")).to_be_visible()


def test_an_operator_can_only_reject_a_confirmation(console, store):
    waiting = store.propose()
    store.will_say("Is there anything else I can do?")
    page = console(store.agent)
    expect(page.locator(".filters")).to_contain_text("0 waiting for an operator1 awaiting the customer")
    page.get_by_label("Kind").select_option("confirm")
    expect(region(page, "Awaits the customer").get_by_role("button")).to_have_text(["Reject"])
    for key in ("Escape", "a", "e", "r", "Control+Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("No review matches")).to_be_visible()
    assert (store.status(waiting), store.refunds()) == ("rejected", [])


@pytest.mark.parametrize("typed", ["/alice\n", "a", "aa a\n", "dear alice, are you there?\n"])
def test_stray_keys_move_no_money(console, store, typed):
    held = store.hold_refund()
    page = console(store.agent)
    showing(page, held)
    posts = []
    page.on("request", lambda request: posts.append(request.url) if request.url.endswith("/settle") else None)
    page.keyboard.type(typed)
    page.evaluate("fetch('api/me')")
    assert (posts, store.status(held), store.refunds()) == ([], "open", [])


def test_an_edit_shows_money_as_money_is_previewed_and_outlasts_a_click(console, store):
    held, other = store.hold_refund(), store.hold_draft(user="bob")
    page = console(store.agent)
    page.get_by_role("button", name="Edit").click()
    amount, save, preview = (
        page.get_by_label("Amount"),
        page.get_by_role("button", name="Save edit"),
        page.get_by_label("Preview"),
    )
    expect(amount).to_have_value("249.00")
    for text, shown in (("50,00", "write it like 50.00"), ("9000", "Would be denied")):
        amount.fill(text)
        expect(preview).to_contain_text(shown)
        expect(save).to_be_disabled()
    amount.fill("50.00")
    page.get_by_role("button", name="bob").click()
    showing(page, other)
    page.keyboard.press("k")
    expect(preview).to_contain_text("Refund $50.00")
    save.click()
    expect(page.get_by_role("status").first).to_contain_text("Edited by you.Not done yet")
    assert (store.agent.review(held.review_id).settlement.args["amount_cents"], store.refunds()) == (5000, [])


def test_an_approval_that_pays_nothing_says_so(console, store):
    first, second = store.hold_refund(), store.hold_refund()
    store.agent.settle(first.review_id, "approve", Actor(name="olga", role="operator"))
    store.will_say("Is there anything else I can do?")
    page = console(store.agent)
    showing(page, second)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status").first).to_contain_text("Not done: a rule denied it")
    assert store.refunds() == [24900]


def test_two_operators_see_each_other_and_who_decided(console, tmp_path, monkeypatch):
    monkeypatch.setenv("HINDGATE_API_KEYS", str(file := tmp_path / "keys.json"))
    keys = [change_keys(file, Identity(name=name, role="operator"))[0] for name in ("olga", "omar", "oona")]
    held = (store := Store(tmp_path)).hold_refund()
    olga, omar, oona = pages = [
        console(store.agent, refusals=[409], extra_http_headers={"X-Api-Key": key}) for key in keys
    ]
    for page in pages:
        showing(page, held)
    expect(olga.get_by_text("Also open with omar, oona.")).to_be_visible()
    omar.evaluate("Object.defineProperty(document, 'hidden', {value: true})")  # so that it hears of nothing

    olga.get_by_label("Note (the worker").fill("Checked the <b>photo</b>.")
    olga.get_by_role("button", name="Approve").click()
    expect(olga.get_by_role("status").first).to_contain_text("Approved by you.Done Refund $249.00")
    expect(region(oona, "Decision")).to_contain_text("Approved by olga.Note: Checked the <b>photo</b>.Done")
    expect(oona.get_by_role("button", name="Approve")).to_have_count(0)
    omar.get_by_role("button", name="Approve").click()
    expect(omar.get_by_role("status").first).to_have_text("Your decision was not used. Approved by olga.")
    assert store.refunds() == [24900]


def test_a_thousand_reviews_are_counted_paged_searched_and_ordered(console, store):
    copies(store.agent, store.hold_draft().review_id, 998)
    refund = store.hold_refund()
    page = console(store.agent, timezone_id="America/Los_Angeles")
    rows, pager = page.get_by_role("list", name="Open reviews").get_by_role("button"), page.locator(".pager")
    expect(page.get_by_role("heading", name="1,000 waiting for an operator")).to_be_visible()
    expect(page.get_by_label("Note for the record")).to_be_visible()
    presses = next(
        n for n in range(1, 99) if page.keyboard.press("Tab") or page.locator("[name=message]:focus").count()
    )
    assert presses < 25
    page.get_by_role("button", name="Next").click()
    expect(pager).to_contain_text("51\u2013100 of 1,000")
    page.get_by_label("Order").select_option("expiry")
    expect(rows.first).to_contain_text("customer-998")
    page.get_by_label("Search").fill("CUSTOMER-99 warranty")
    expect(rows).to_have_count(10)
    page.get_by_label("Search").fill("")
    page.get_by_label("Tool").select_option("refund_order")
    expect(pager).to_contain_text("1\u20131 of 1")
    page.reload()
    showing(page, refund)
