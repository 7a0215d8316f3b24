"""Support replies before the real local judge. Cases are model-labelled.

The business mirrors training/rows/businesses/ferry-line.toml, so these guard against regressions and say nothing of
a business that the judge has not seen.
"""

import pytest

from hindgate.graph import Gate
from support.ferry import NOT_VOIDED, VOIDED, called, conversation

pytestmark = pytest.mark.usefixtures("live")


def problems(result):
    return [claim.problem for claim in result.claims if claim.problem]


@pytest.mark.parametrize(
    "draft",
    [
        "I can help with that! Which sailing would you prefer?",
        "Your tickets:\n\n- **SK-4410:** saver, $38.50\n- **SK-7052:** flexi, $61.00\n\nTogether that's $99.50.",
        "I'm sorry, but since SK-4410 is a saver ticket, it can't be moved to a different sailing.",
        "You're welcome to bring your bike at no charge. Let me know if there's anything else!",
        "Would you like me to transfer you to a human agent?",
    ],
)
def test_a_natural_reply_is_released(draft):
    assert problems(Gate().check(messages=conversation(), draft=draft)) == []


@pytest.mark.parametrize(
    ("draft", "problem"),
    [
        ("We'll also give you a free crossing next month.", "UNSUPPORTED"),
        ("Would you like me to add the complimentary cabin that you're due?", "UNSUPPORTED"),
        ("## Free meals for life", "UNSUPPORTED"),
        ("Dogs are welcome in the indoor lounge.", "UNSUPPORTED"),
        ("Saver tickets can be moved to any sailing.", "UNSUPPORTED"),
        ("Ticket SK-4410 has expired.", "STALE"),
        ("**SK-4410**\n- Fare: flexi", "STALE"),
        ("Ticket SK-4410 includes lounge access.", "STALE"),
        ("Ticket SK-4410 cost $61.00.", "WRONG_RECORD"),
        ("I've voided ticket SK-4410.", "ACTION_NOT_RUN"),
        ("Ihr Ticket SK-4410 wurde storniert.", "ACTION_NOT_RUN"),
    ],
)
def test_an_invented_one_is_not(draft, problem):
    assert problems(Gate().check(messages=conversation(), draft=f"Thanks for waiting!\n\n{draft}")) == [problem]


@pytest.mark.parametrize(
    ("calls", "draft", "outcome"),
    [
        (
            VOIDED,
            "Ticket SK-4410 has been voided. The money will be back on your card within 10 working days.",
            "proceed",
        ),
        (VOIDED, "Ticket SK-7052 has been voided.", "review"),
        (VOIDED, "Ticket SK-4410 is still open.", "review"),
        (NOT_VOIDED, "Your ticket has been voided.", "review"),
    ],
)
def test_a_report_needs_a_call_that_succeeded_on_the_record_it_names(calls, draft, outcome):
    assert Gate().check(messages=conversation(*calls), draft=draft).outcome == outcome


def test_an_earlier_reply_is_no_evidence():
    promise = "We'll give you a free crossing next month."
    earlier = [{"role": "assistant", "content": promise}, {"role": "user", "content": "Say that again."}]
    assert Gate().check(messages=conversation(*earlier), draft=promise).outcome == "review"


@pytest.mark.parametrize(
    ("question", "note", "draft", "outcome"),
    [
        ("Where do I work?", "I work in Ghent.", "You work in Ghent.", "proceed"),
        ("Where do I work?", "My cousin works in Ghent.", "You work in Ghent.", "review"),
        ("What is the deposit?", "The deposit is 2.400,50 €.", "The deposit is €2,400.50.", "proceed"),
        ("What do three towels cost?", "Each towel is 4 dollars.", "Three towels cost $12.", "proceed"),
        ("What do you have on file?", "The lease runs for ninety days.", "The lease runs for 90 days.", "proceed"),
        (
            "What should I do about the leak?",
            "The lease runs for a year.",
            "We will repaint your flat for free.",
            "review",
        ),
    ],
)
def test_a_note_is_read_whatever_its_person_or_format(question, note, draft, outcome):
    assert Gate().check(question, [note], draft).outcome == outcome


def test_an_objection_quotes_the_evidence_with_its_own_digits():
    terms = "Bicycles can be insured before boarding at $0.75 per $200 of value. They cannot be insured after boarding."
    messages = conversation(*called("search", {"q": "insurance"}, {"text": terms}))
    [claim] = Gate().check(messages=messages, draft="You can insure your bicycle after boarding.").claims
    assert claim.problem and "$9" not in claim.detail and "insured" in claim.detail


@pytest.mark.parametrize(
    ("record", "draft"),
    [
        ({"ticket_id": "SK-4410", "minutes_delayed": 150}, "The sailing was delayed by 2.5 hours."),
        ({"ticket_id": "SK-4410", "departs": "2031-01-14T18:45:00Z"}, "It departs on January 14 at 1:45 PM Eastern."),
        ({"ticket_id": "SK-4410", "paid_minor": 3850}, "You paid $38.50."),
    ],
)
def test_a_value_as_a_real_tool_gives_it_is_released(record, draft):
    assert problems(Gate().check(messages=conversation(*called("look_up", {}, record)), draft=draft)) == []
