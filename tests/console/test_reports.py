"""Decisions and Overview, whose days are the reader's own."""

import csv
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from console.screens import OLGA, WEST, log, press
from console.shop import FALSE, QUESTION, TRUE

pytestmark = pytest.mark.services

MIDNIGHT = datetime(2025, 3, 8, 8, tzinfo=UTC)  # in Los Angeles, the day before its clocks go forward


def test_totals_chart_rows_and_export_follow_the_same_filters(console, store):
    second, after = timedelta(seconds=1), MIDNIGHT + timedelta(hours=47)
    log(store.agent, {"at": MIDNIGHT - second}, {"at": after})
    log(store.agent, *[{"at": MIDNIGHT + timedelta(hours=23, minutes=59)}] * 230)
    log(store.agent, *[{"at": after - second, "action": "DENY", "tool_name": "=1+1"}] * 3)
    page = console(store.agent, "decisions?from=2025-03-08&to=2025-03-09", timezone_id=WEST)
    expect(page.get_by_role("heading", name="233 decisions")).to_be_visible()
    expect(page.locator(".meta b")).to_have_text(["230", "0", "0", "0", "3"])
    expect(page.locator(".chart rect")).to_have_text(["2025-03-08: 230 ALLOW", "2025-03-09: 3 DENY"])
    for first in (185, 135, 85, 35):
        page.get_by_role("link", name="Older").click()
        expect(page.locator("tbody td").first).to_have_text(str(first))
    expect(page.locator("tbody tr")).to_have_count(33)
    expect(page.get_by_role("link", name="Older")).to_have_count(0)

    page.get_by_label("Tool", exact=True).select_option("=1+1")
    press(page, "Filter")
    expect(page.locator(".chart rect")).to_have_text(["2025-03-09: 3 DENY"])
    expect(page.locator("tbody tr")).to_have_count(3)
    with page.expect_download() as download:
        press(page, "Export CSV")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["tool_name"] for row in rows] == ["'=1+1"] * 3

    page.get_by_label("To", exact=True).fill("2025-03-01")
    press(page, "Filter")
    expect(page.get_by_role("alert")).to_contain_text("ends before it starts")


def test_the_overview_shows_what_became_of_replies_and_holds(console, store):
    for drafts in ([TRUE], [TRUE], [FALSE, TRUE]):
        store.will_say(*drafts)
        store.agent.ask(QUESTION, user="alice")
    for decision in ("approve", "reject"):
        store.agent.settle(store.hold_draft().review_id, decision, OLGA)
    store.hold_refund()
    watched = {"kind": "action", "action": "MONITOR", "mode": "MONITOR", "reason_codes": ["WOULD_DENY", "DENY:limit"]}
    log(store.agent, {"at": datetime.now(UTC), **watched})
    page = console(store.agent, "overview", timezone_id=WEST)

    def region(name):
        return page.get_by_role("region", name=name, exact=True)

    expect(region("5 replies").locator(".figure b")).to_have_text(["40%", "20%", "0%", "40%", "0%"])
    expect(region("Held replies")).to_contain_text("Overturned50%1 of 2 decided")
    expect(region("Held calls")).to_contain_text("1 waiting or lapsed")
    expect(region("Why replies were stopped").locator("tbody tr").first.locator("td")).to_have_text(
        ["Has a value that the evidence lacks EXACT_MISMATCH", "1", "0", "2", "1"]
    )
    expect(region("In monitor mode")).to_contain_text("0 replies and 1 call would have been stopped.")
    expect(region("In monitor mode").locator("td")).to_have_text(["DENY:limit", "1"])
