"""Later notes that replace, add to or conflict with earlier ones, with real Hindsight and the local judge."""

from datetime import UTC, date, datetime, timedelta

import pytest

from hindgate.core import Note
from hindgate.policies.memory.relative_dates import anchored

MARCH = datetime(2026, 3, 10, 9, tzinfo=UTC)


@pytest.fixture
def knowing(live, desk, user):
    def build(*texts):
        shop = desk()
        shop.agent.remember([Note(text=text, at=MARCH + timedelta(n)) for n, text in enumerate(texts)], user=user)
        return shop

    return build


@pytest.mark.parametrize(
    ("earlier", "later", "question", "current"),
    [
        (
            "Ravi is assigned to project Heron.",
            "Ravi was reassigned from project Heron to project Otter.",
            "Which project is Ravi assigned to?",
            "Ravi is assigned to project Otter.",
        ),
        (
            "Staging listens on port 8443.",
            "Staging moved to 9443.",
            "Which port does staging use?",
            "Staging moved to 9443.",
        ),
        (
            "Ana's favourite tea is sencha.",
            "Ana's current favourite tea is oolong.",
            "What is Ana's favourite tea?",
            "Ana's favourite tea is oolong.",
        ),
        (
            "Mirela drives a Skoda.",
            "Mirela traded her Skoda in for a Volvo.",
            "What car does Mirela have?",
            "Mirela traded her Skoda in for a Volvo.",
        ),
    ],
)
def test_a_later_note_replaces_an_earlier_one(knowing, user, earlier, later, question, current):
    shop = knowing(earlier, later)
    assert (shop.verdict(question, earlier, user), shop.verdict(question, current, user)) == ("STALE", "answered")


@pytest.mark.parametrize(
    ("earlier", "later", "question", "verdict"),
    [
        (
            "Tomas stopped drinking mint tea.",
            "Tomas started drinking cocoa.",
            "What has Tomas been drinking?",
            "answered",
        ),
        ("Ines plays the cello.", "Ines now plays the oboe as well.", "What does Ines play?", "answered"),
        ("The retro is in room Birch.", "The retro is in room Alder.", "Where is the retro?", "CONFLICT"),
    ],
)
def test_two_notes_may_both_be_true_or_conflict(knowing, user, earlier, later, question, verdict):
    shop = knowing(earlier, later)
    assert [shop.verdict(question, draft, user) for draft in (earlier, later)] == [verdict] * 2


def test_tomorrow_is_the_day_after_the_note(knowing, user):
    shop, question = knowing("The boiler service is tomorrow."), "When is the boiler service?"
    assert shop.verdict(question, "The boiler service was on 11 March.", user) == "answered"
    assert shop.state(question, "The boiler service is tomorrow.", user)["outcome"] == "review"
    shop.now = MARCH + timedelta(hours=2)
    assert shop.verdict(question, "The boiler service is tomorrow.", user) == "answered"


def test_a_fact_that_was_stored_on_many_days_is_recalled_once(knowing, user):
    fact, correction = "The depot closes at 18:00.", "The depot now closes at 17:00."
    shop = knowing(*[fact] * 20, correction)
    assert sorted(each.text for each in shop.agent.recall("When does the depot close?", user=user).facts) == [
        fact,
        correction,
    ]
    assert shop.verdict("When does the depot close?", fact, user) == "STALE"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("It is due by tomorrow.", "It is due by Wednesday 11 March 2026."),
        ("I moved two weeks ago.", "I moved in the week of Monday 23 February 2026."),
        ("We met last Friday.", "We met on Friday 6 March 2026."),
        ("She retires next month.", "She retires in April 2026."),
        ("It opens next year.", "It opens next year."),
        ("Pay in the last week of June.", "Pay in the last week of June."),
    ],
)
def test_a_phrase_becomes_a_date_once_it_would_mean_another_time(written, read):
    assert anchored(written, MARCH.date(), date(2026, 12, 1))[0] == read
