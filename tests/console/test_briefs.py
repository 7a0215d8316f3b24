"""Briefs, as a buyer west of UTC reads them."""

import pytest
from playwright.sync_api import expect

from console.screens import key_for, signed_in, submit
from console.shop import Store
from hindgate.domains.negotiation import records, sample
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import ScriptedJudge, ScriptedMemory

pytestmark = pytest.mark.services


def test_a_buyer_is_led_to_the_vendors_full_name_and_reads_the_dates_on_record(console, tmp_path, monkeypatch):
    key = key_for("bea", tmp_path, monkeypatch)
    desk = Desk(memory=ScriptedMemory(), judge=ScriptedJudge())
    desk.record(records.read_negotiations(sample.HISTORY), user="bea")
    page = signed_in(console, Store(tmp_path).agent, "briefs", key, desk=desk)
    submit(page, "Vendor", "larkspur")
    page.get_by_role("region", name="Did you mean").get_by_role("link", name="Larkspur Cloud").click()
    expect(page.get_by_role("region", name="Memory on")).to_contain_text("finance director")
    expect(page.get_by_role("region", name="Playbook history").locator(".row > time").last).to_have_text("Mar 14, 2022")

    routes, headers = f"{page.url.partition('#')[0]}api/negotiation", {"Authorization": f"Bearer {key}"}
    for route in ("vendors?user=bob", "playbook?vendor=x&user=bob"):
        assert page.request.get(f"{routes}/{route}", headers=headers).status == 403
    for route in ("brief", "sample"):
        assert (
            page.request.post(f"{routes}/{route}", data={"vendor": "x", "user": "bob"}, headers=headers).status == 403
        )
