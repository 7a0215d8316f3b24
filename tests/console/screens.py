"""What the tests of several screens do: moving about, signing in, and writing entries to the log."""

import uuid

from playwright.sync_api import expect

from hindgate.app.auth.api_keys import change_keys
from hindgate.app.auth.identity import Identity
from hindgate.core.audit import Entry, Record
from hindgate.graph.compiled import parts_of

WEST = "America/Los_Angeles"
OLGA = {"name": "olga", "role": "operator"}
MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page).to_have_title(f"{view} · hindgate")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def submit(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def key_for(name, folder, monkeypatch, **identity):
    """Turns auth on, for the stores that are made after it."""
    monkeypatch.setenv("HINDGATE_API_KEYS", str(folder / "keys.json"))
    return change_keys(folder / "keys.json", Identity(name=name, **identity))[0]


def signed_in(console, agent, view, key, **options):
    page = console(agent, view, **{"refusals": [401], "timezone_id": WEST} | options)
    submit(page, "Token", key)
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def log(agent, *entries):
    usual = {"kind": "external", "action": "ALLOW", "agent_id": "assistant"}
    made = (Entry(**usual | {"id": (id := uuid.uuid4().hex), "correlation_id": id} | each) for each in entries)
    parts_of(agent.graph).ledger.record(*(Record(entry=entry) for entry in made))
