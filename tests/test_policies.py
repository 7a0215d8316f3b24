"""The pure rules: no graph and no service."""

from datetime import UTC, datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindgate.core import Claim, ConfigError, Fact, Roles, Scope
from hindgate.core.actions import Verdict
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import cited, sentences
from hindgate.graph import load_policy
from hindgate.policies.actions.verdict_kinds import VERDICTS
from hindgate.policies.conversation import speech
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import citations, gate
from hindgate.policies.replies.narrow.reviewer import role_of


@pytest.mark.parametrize("choice", ["proceed", "clarify", "review"])
def test_the_threshold_is_checked_before_the_choice(choice):
    assert gate.outcome(choice, 0.59, 0.60, "review") == "review"
    assert gate.outcome(choice, 0.60, 0.60, "review") == choice


@pytest.mark.parametrize("separator", ["", ":", "/", "-", "_", ".", "|", " ", "\n", "\x1f", '", "', "', '"])
@given(st.lists(st.text('aA:/\\", ', min_size=1).filter(str.strip), min_size=3, max_size=3))
def test_different_scopes_never_share_a_key(separator, names):
    """Random names hardly ever collide, so these are made to read alike once user and project are joined."""
    first, middle, last = names
    one = Scope(user=first + separator + middle, project=last)
    other = Scope(user=first, project=middle + separator + last)
    scopes = [one, other, Scope(user=first, project=last), Scope(user=last, project=first), Scope(**dict(one))]
    assert len({scope.key for scope in scopes}) == len(set(scopes))


@given(st.text("ab .!?\n`[]m1,-", max_size=60))
def test_no_word_of_a_draft_escapes_review(draft):
    assert sum(s.count("a") for s in sentences(draft)) == draft.count("a")


@given(st.text("ab .:\n`|#*-", max_size=60))
def test_no_word_of_a_draft_is_outside_its_units(draft):
    assert sum(draft.count("a", unit.start, unit.end) for unit in units(draft)) == draft.count("a")
    assert all("a" in unit.text for unit in units(draft) if "a" in draft[unit.start : unit.end])


def test_a_list_line_keeps_its_headings_and_a_cell_its_column():
    draft = "## Permit P-7\nFees:\n1. Yearly\n   - Paid. On time.\n\n| Zone | Fee |\n|---|---|\n| North | $40 |"
    *_, paid, on_time, header, row = units(draft)
    assert (paid.text, on_time.text, on_time.under) == ("Paid.", "On time.", ("Yearly", "Fees:", "Permit P-7"))
    assert (header.text, row.text) == ("Zone; Fee", "Zone: North; Fee: $40")


def test_sentences_keep_code_abbreviations_and_citations_whole():
    draft = "Run `a. B`. [m1] Dr. Lee uses v1.2, e.g. Here [m2, m3].\n- rows: `x[m9]`"
    assert sentences(draft) == ["Run `a. B`. [m1]", "Dr. Lee uses v1.2, e.g. Here [m2, m3].", "- rows: `x[m9]`"]
    assert cited(draft) == ("m1", "m2", "m3")


def test_only_verified_citations_stay_in_the_text():
    draft = "It is blue [m7]. It is big."
    found = [Claim(text="", kind="statement", citations=ids) for ids in [(), ("m2", "s1")]]
    assert citations.marked(draft, found) == "It is blue. It is big [m2]."


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("I am Alice. Suggest a minimal implementation stack for this project.", "advice"),
        ("Where should we eat tonight?", "advice"),
        ("What is the exact approved test command?", "fact"),
        ("Which hotel did Sam recommend?", "fact"),
        ("Can you cancel my order?", "other"),
        ("Thanks!", "other"),
    ],
)
def test_only_a_question_of_fact_needs_a_stored_answer(message, expected):
    assert speech.intent(message) == expected


@pytest.mark.parametrize(
    ("chances", "among_advice", "role"),
    [
        ({"talk": 0.9, "commitment": 0.1}, False, "talk"),
        ({"talk": 0.6, "commitment": 0.4}, False, "commitment"),
        ({"talk": 0.5, "advice": 0.5}, False, "advice"),
        ({"advice": 0.6, "rule": 0.4}, True, "rule"),
        ({"background": 1.0}, True, "advice"),
        ({"background": 1.0}, False, "background"),
        ({"action": 1.0}, True, "action"),
    ],
)
def test_doubt_about_a_role_means_the_stricter_check(chances, among_advice, role):
    assert role_of(Roles(chances=chances), 0.7, among_advice) == role


def fact(text, month, **more):
    return Fact(text=text, at=datetime(2026, month, 1, tzinfo=UTC), **more)


def test_a_later_decision_beats_an_older_memo_but_a_later_memo_beats_nothing():
    memo, decision = fact("Cloud.", 1), fact("Local.", 2, kind="decision", status="approved")
    assert precedence.winner(memo, decision) == decision
    assert precedence.winner(decision, fact("Cloud.", 3)) is None
    assert precedence.winner(memo, fact("Local.", 2)) is None
    assert precedence.winner(decision, fact("Cloud.", 3, kind="decision", status="proposed")) == decision


@pytest.mark.parametrize(("message", "meant"), [("Yes.", True), ("yes please", True), ("No", False)])
def test_a_plain_yes_or_no_is_the_whole_message(message, meant):
    assert speech.consent(message) is meant
    assert speech.consent(f"{message}, but only half") is None
    assert speech.consent(f"{message}?") is None


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("[judges.default]\nreview = 1.5", "judges.default.review"),
        ("[judges.default]\nreview = nan", "judges.default.review"),
        ("[gate]\nrevisons = 1", "gate.revisons: unknown key"),
        ("", "mine.toml is empty"),
        ("limits = []", "limits"),
        ("\n# [gate]\n# revisions = 0\n", "mine.toml is empty or has only comments"),
        ("[gate", "not valid TOML"),
        ("format = 2", "format 2"),
        ("judges = 3", "judges"),
        ('extends = "mine.toml"', "extends itself"),
        ('[[draft_rules]]\nname = "x"\nrequire = "1 +"\nmessage = "m"', "not valid CEL"),
        ('[[action_rules]]\nname = "x"\ntools = ["t"]\nrequire = "true"\nmessage = "m"', r"\[tools.t\]"),
    ],
)
def test_a_bad_policy_fails_at_load_with_the_cause(tmp_path, text, names):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ConfigError, match=names):
        load_policy(tmp_path / "mine.toml")


def test_each_verdict_has_a_row_and_a_strictness_of_its_own():
    assert sorted(VERDICTS, key=lambda verdict: VERDICTS[verdict].strictness) == list(get_args(Verdict))
    assert len({kind.strictness for kind in VERDICTS.values()}) == len(VERDICTS)


def test_an_empty_parent_is_named_and_a_file_may_say_that_it_changes_nothing(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "company.toml"')
    (tmp_path / "company.toml").touch()
    with pytest.raises(ConfigError, match=r"company\.toml is empty"):
        load_policy(tmp_path / "mine.toml")
    (tmp_path / "company.toml").write_text('extends = "default"')
    assert load_policy(tmp_path / "mine.toml").gate == load_policy().gate


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_holds_only_what_it_changes(tmp_path, encoding):
    (tmp_path / "mine.toml").write_text('extends = "baseline"\r\n[judges.jev]\r\nreview = 0.8', encoding=encoding)
    policy = load_policy(tmp_path / "mine.toml")
    assert (policy.thresholds("jev").review, policy.thresholds("jev").preflight) == (0.8, 0.6)
    assert (policy.thresholds("local").review, policy.thresholds("local").preflight) == (0.6, 0.6)
    assert policy.gate.revisions == 0
