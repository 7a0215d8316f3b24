import pytest
from playwright.sync_api import expect

from console.shop import FALSE, LEAK, WARRANTY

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

    page.get_by_label("Note for the record").press_sequentially("jar")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("j")
    showing(page, second)
    page.keyboard.press("k")
    showing(page, first)
    assert store.status(first) == "open"

    page.keyboard.down("a")
    showing(page, second)
    for _ in range(3):
        page.keyboard.down("a")  # still held, so these are repeats
    page.keyboard.up("a")
    page.keyboard.press("e")
    page.get_by_label("Reply to the customer").clear()
    page.keyboard.type("Two years, parts and labour.")
    page.keyboard.press("Control+Enter")
    showing(page, third)
    page.keyboard.press("r")

    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert [store.status(each) for each in (first, second, third)] == ["approved", "edited", "rejected"]
    assert store.agent.review(second.review_id).reply.text == "Two years, parts and labour."


def test_an_action_stands_beside_its_record_and_runs_once_approved(console, store):
    store.hold_refund()
    page = console(store.agent)
    expect(region(page, "Evidence")).to_contain_text(LEAK)
    expect(region(page, "Current record")).to_contain_text("delivered")
    expect(region(page, "Reasons")).to_contain_text("need an operator")

    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Arguments").fill("{oops")
    page.get_by_role("button", name="Save edit").click()
    expect(page.get_by_role("alert")).to_contain_text("not JSON")
    expect(page.get_by_label("Arguments")).to_have_value("{oops")
    page.get_by_role("button", name="Cancel").click()
    assert store.refunds() == []

    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("alice is told: Refunded $249.00")).to_be_visible()
    assert len(store.refunds()) == 1


def test_an_operator_can_only_reject_a_confirmation(console, store):
    waiting = store.propose()
    store.will_say("Is there anything else I can do?")
    page = console(store.agent)
    expect(region(page, "Awaits the customer").get_by_role("button")).to_have_text(["Reject"])
    for key in "aer":
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert (store.status(waiting), store.refunds()) == ("rejected", [])


def test_a_review_that_a_colleague_settled_says_so(console, store):
    held = store.hold_draft()
    page = console(store.agent, refusals=[409])
    showing(page, held)
    store.agent.settle(held.review_id, "reject", {"name": "olga", "role": "operator"})
    page.keyboard.press("a")
    expect(page.get_by_role("alert")).to_contain_text("already rejected")
