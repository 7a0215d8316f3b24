"""Ask, with a policy that streams."""

import threading

import pytest
from playwright.sync_api import expect
from streaming.typist import QUESTION, Pace, Typist, graph

from console.screens import key_for, signed_in, submit
from hindgate.graph import Agent

pytestmark = pytest.mark.services
DAYS, COST = "A transfer takes 3 working days.", "It costs $4.50."


def test_a_piece_shows_while_the_model_writes_and_a_failing_one_never_does(console, tmp_path, monkeypatch):
    may_finish = threading.Event()

    class Pausing(Typist):
        def _stream(self, *args, **options):
            yield from super()._stream(*args, **options)
            assert may_finish.wait(30)

    key = key_for("alice", tmp_path, monkeypatch)
    page = signed_in(console, Agent(graph(Pausing(f"{DAYS} It comes with marzipan.", COST))), "ask", key)
    submit(page, "Message", QUESTION)
    expect(page.locator(".reply p")).to_have_text([DAYS, "Writing…"])
    may_finish.set()
    expect(page.locator(".reply p")).to_have_text([f"{DAYS} {COST}"])


def test_an_operator_is_shown_what_the_customer_has_read(console, monkeypatch):
    Pace.install(monkeypatch)
    agent = Agent(graph(Typist(f"{DAYS} It comes with marzipan.", "So does the marzipan.")))
    held = agent.ask(QUESTION, user="alice", on_text=lambda piece: None)
    page = console(agent, f"queue?id={held.review_id}")
    expect(page.get_by_text("has read only the start")).to_contain_text(f"“{DAYS}”")
