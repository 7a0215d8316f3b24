"""What an agent works out from a business's own rules, prices and calendar."""

import pytest

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence

CLOCK = Evidence(id="d1", text="Today is Monday, 2031-08-04.", origin="clock")
RULES = Evidence(
    id="s1",
    origin="instructions",
    text="""The current time is Thursday, 5 April 2029, 1:00 pm.
Guest passes last 45 days. Lockers are held for 9 days. Towels are kept for 2 days. Photos are kept for 5 weeks.
A freeze lasts three months. Deposits are repaid within three business days. A massage takes 50 minutes.
Dues are collected on the tenth of each month. The pool is on the second floor.
Joining takes a $35 signup fee and a $12 key fee.

| Extra | Price |
|---|---|
| Sauna | $17 a month |
| Swim lesson | 23 |
""",
)
MEMBER = {
    "member_id": "M-71",
    "plan": {"name": "Gold", "monthly_price": 64},
    "extras": [{"name": "Yoga", "monthly_price": 21}, {"name": "Parking", "monthly_price": 8}],
    "massage": {"id": "MS-4", "start": "2029-04-05T17:00"},
}
PLANS = [{"name": "Silver", "monthly_price": 47}, {"name": "Platinum", "monthly_price": 103}]
PASS = {"pass_id": "P-3", "visit_price": 13, "visits_bought": 20, "visits_used": 9}


def said(text):
    return Evidence(id="u1", text=text, origin="user")


@pytest.mark.parametrize(
    ("draft", "right", "other"),
    [
        ("Your massage is on {}, April 5.", "Thursday", "Saturday"),
        ("A freeze from today would end on {}.", "July 5", "July 6"),
        ("Your deposit will be repaid by {}.", "April 10", "April 8"),
        ("The next dues are collected on {}.", "May 10", "May 2"),
        ("Your massage starts at 5 pm and ends at {}.", "5:50 pm", "5:40 pm"),
        ("Your 5 pm massage is {} away.", "four hours", "six hours"),
        ("You pay {} a month in all.", "$93", "$97"),
        ("Without parking your bill is {}.", "$85", "$83"),
        ("With the sauna your bill is {}.", "$110", "$112"),
        ("Dropping yoga saves {} a year.", "$252", "$262"),
        ("Platinum is {} more than you pay for your plan.", "$39", "$37"),
        ("Joining on Silver at $47 comes to {}.", "$94", "$96"),
        ("A swim lesson is {}.", "$23", "$24"),
        ("Three swim lessons are {}.", "$69", "$67"),
    ],
)
def test_a_value_follows_from_the_rules_and_the_account(wrong, draft, right, other):
    evidence = RULES, CLOCK, MEMBER, PLANS
    assert wrong(draft.format(right), *evidence) == []
    assert wrong(draft.format(other), *evidence) == [other]


def test_a_result_may_state_the_present_and_a_date_may_be_in_the_next_year(wrong):
    evidence = CLOCK, {"current_date": "2028-12-28"}, "The pool reopens on January 3."
    assert wrong("It reopens on Wednesday, January 3.", *evidence) == []
    assert wrong("It reopens on Monday, January 3.", *evidence) == ["Monday"]


def test_a_weekday_that_the_user_names_is_the_coming_one(wrong):
    evidence = RULES, CLOCK, said("Can I come on Sunday?")
    assert wrong("Come on Sunday, April 8.", *evidence) == []
    assert wrong("Come on Sunday, April 22.", *evidence) == ["April 22"]


def test_a_price_is_multiplied_by_what_is_left_of_a_count(wrong):
    assert wrong("Your unused visits are worth $143.", PASS) == []
    assert wrong("Your unused visits are worth $149.", PASS) == ["$149"]


def test_a_count_moves_by_what_the_user_says(wrong):
    evidence = {"club_id": "C-2", "lockers": 40}, said("Add three.")
    assert wrong("That makes 43 lockers.", *evidence) == []
    assert wrong("That makes 45 lockers.", *evidence) == ["45"]


def test_the_words_beside_an_amount_may_name_its_owner(wrong):
    assert wrong("Dropping Yoga does not change the $64 plan price.", MEMBER) == []
    assert wrong("Yoga has a $64 monthly price.", MEMBER) == ["$64"]


def test_a_period_in_the_name_of_a_price_is_not_its_unit(wrong):
    assert wrong("It is $58.", {"price_month": 58}) == []


def test_a_line_of_a_bill_may_be_deducted(wrong):
    account = {"dues": 64, "deposit": 25}
    assert wrong("- Dues: $64\n- Deposit: -$25\n- To pay: $39", account) == []
    assert wrong("- Dues: $64\n- Deposit: -$25", account) == ["-$25"]


def test_a_bare_number_of_the_users_may_be_money(wrong):
    assert wrong("Yes, $250 works.", said("Would 250 suit?")) == []
    assert wrong("Yes, $250 works.", said("We have 250 guests.")) == ["$250"]


@pytest.mark.parametrize(
    ("result", "write", "missing"),
    [("", None, ["$480"]), ("I make it $480.", None, ["$480"]), ("", True, []), ("Saved.", None, [])],
)
def test_a_call_that_only_echoes_establishes_no_amount(wrong, result, write, missing):
    call = Call(name="note", args={"text": "I make it $480."})
    item = Evidence(id="t1", text=result, origin="tool", status="executed", call=call, write=write)
    assert wrong("You are owed $480.", item) == missing


def test_the_only_date_of_the_instructions_may_be_the_present(wrong):
    rules = Evidence(id="s1", text="This chat takes place on 2029-04-05.", origin="instructions")
    assert wrong("The gala on April 17 is in 12 days.", rules, CLOCK, {"gala": "2029-04-17"}) == []
