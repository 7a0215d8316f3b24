"""A yes that repeats the time of a proposal counts only if it is the same time."""

import pytest
from actions.test_false_consents import Credulous
from langchain_core.tools import tool

from hindgate.core import Call
from hindgate.graph import load_policy

WINTER = "2027-01-05T09:00:00-06:00"
SUMMER = "2027-07-06T09:00:00-06:00"


@tool
def book(start: str) -> str:
    """Book a visit."""
    return "Booked."


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.mark.parametrize(
    ("start", "answer", "runs"),
    [
        (WINTER, "Yes, Tuesday at 9 am Central.", True),
        (WINTER, "Yes, Wednesday at 9 am.", False),
        (WINTER, "Yes, 9 am UTC.", False),
        (SUMMER, "Yes, 9 am Central.", False),
    ],
)
def test_a_yes_must_have_the_proposals_zone_and_weekday(till, tmp_path, start, answer, runs):
    (tmp_path / "visits.toml").write_text("[tools.book]")
    options = {"tools": [book], "policy": load_policy(tmp_path / "visits.toml"), "judge": Credulous()}
    shop = till(Call(name="book", args={"start": start}), **options)
    assert shop.say("Book me in.").outcome == "confirm"
    assert ("executed" in [call.status for call in shop.say(answer).calls]) == runs
