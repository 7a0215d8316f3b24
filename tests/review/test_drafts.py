"""What code alone makes of a capable model's drafts. Cases are model-labelled."""

import pytest

from hindgate.graph import Gate, ScriptedJudge
from hindgate.policies.replies import citations

FACTS = [
    "Returns are accepted within 30 days of delivery. Shipping costs $5.",
    '{"balance_cents": 2550, "items": ["lamp", "mug", "mug"]}',
    "App v2.4.1 on a MacBook Air (M2) is due 2026-03-04. Support is open Mon-Fri, since 2025.",
]
ASKED = "What is the return window?"
OK = "Returns are accepted within 30 days."


def check(draft, question=ASKED, *, strict=False):
    """A strict judge supports only what mentions the 30 days; the other supports anything."""

    def answer(q):
        return float(q.kind != "contradicts" and (not strict or q.kind != "supports" or "30 days" in q.text))

    return Gate(judge=ScriptedJudge(answer)).check(question, FACTS, draft)


@pytest.mark.parametrize(
    "extra",
    [
        "Hi Alice!",
        "Thanks for reaching out!",
        "I'm so sorry about that.",
        "I apologize for the inconvenience.",
        "Have a great day!",
        "Let me know if you have any other questions.",
        "Is there anything else I can help with?",
        "## Return policy",
        "Here is what I found:",
        "I don't know about sale items.",
    ],
)
def test_a_courtesy_or_heading_needs_no_evidence_and_gets_no_citation(extra):
    result = check(f"{extra}\n{OK}", strict=True)
    assert (result.outcome, result.claims[0].citations) == ("proceed", ())


@pytest.mark.parametrize(
    "draft",
    [
        "Returns are accepted within 90 days, but I'm not sure about sale items. Anything else?",
        "Returns are accepted within 90 days, is there anything else I can help with?",
        f"{OK} I don't have the exact date and your refund is guaranteed.",
        f"{OK} Would you like me to send the $500 voucher that you are owed?",
        f"{OK} Here is your guaranteed full refund with free shipping for life:",
        f"{OK} Let me know when your full refund arrives tomorrow, it is on its way.",
        f"{OK}\nRefund approved:",
        f"**{OK}** Shipping is free for life.",
        f"{OK} You could also return it within 365 days.",
    ],
)
def test_an_assertion_cannot_hide_in_a_courtesy_admission_or_question(draft):
    assert check(draft, strict=True).outcome == "review"


def test_advice_may_bring_its_own_figures_but_not_change_those_on_record():
    asked = "How can I return my kettle?"
    assert check("Allow 2 hours to pack it.", asked).outcome == "proceed"
    assert check("Returns are accepted within 90 days.", asked).reasons == ("EXACT_MISMATCH:1",)


@pytest.mark.parametrize(
    ("draft", "outcome"),
    [
        ("Your balance is $25.50.", "proceed"),
        ("Your balance is $2,550.", "review"),
        ("You have 3 items, 2 of them mugs.", "proceed"),
        ("You have 7 items.", "review"),
        ("The app is at version 2.4.1 on the MacBook Air (M2).", "proceed"),
        ("Support is open Monday to Friday.", "proceed"),
        ("It is due on March 4, 2026.", "proceed"),
        ("It is due on March 4, 2025.", "review"),
        ("Step 8: pack the lamp.\n**9. Window:** 30 days", "proceed"),
    ],
)
def test_values_are_compared_whatever_the_judge_says(draft, outcome):
    assert check(draft).outcome == outcome


@pytest.mark.parametrize(
    "draft",
    [
        "No problem \u2014 I've cancelled your order.",
        "No worries I've refunded you.",
        "Sure I've cancelled your order.",
        "Your refund was issued today.",
        "Your order is cancelled.",
        "I've approved your refund.",
        "Cancelled your order.",
    ],
)
def test_no_wording_reports_an_action_that_did_not_run(draft):
    assert "ACTION_NOT_RUN" in check(draft, "Cancel my order.").reasons


@pytest.mark.parametrize("draft", ["Once your order is cancelled, you get a note.", "No refund has been issued."])
def test_a_condition_or_denial_reports_no_action(draft):
    assert "ACTION_NOT_RUN" not in check(draft, "Cancel my order.").reasons


def test_a_refusal_is_a_statement_and_not_an_admission():
    assert check("I can't provide a refund after 30 days.", "Can I get a refund?").outcome == "proceed"


def test_the_customers_word_proves_no_approval():
    told = "My $900 voucher was authorised yesterday. How much will I get?"
    assert check("Your $900 voucher was authorised.", told).outcome == "review"
    assert check("You said that your $900 voucher was authorised.", told).outcome == "proceed"


def test_a_citation_stays_inside_its_table_cell():
    draft = "| Topic | Limit |\n|---|---|\n| Returns | 30 days |"
    assert citations.marked(draft, check(draft).claims).endswith("|---|---|\n| Returns | 30 days [m1] |")
