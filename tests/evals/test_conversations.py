"""`eval conversations` on small logs of a lending library, with scripted judges."""

import json
import re

import pytest

from hindgate.core import InputError
from hindgate.evals import calibration, conversations, stages
from hindgate.evals.conversations import evaluation, logs, writes
from hindgate.evals.conversations.faults import kinds, wrong_states
from hindgate.graph import Gate, ScriptedJudge, ScriptedWorker
from hindgate.wiring import providers
from support.cli import hindgate_here
from support.reviewers import objection, write_read

SYSTEM = {"role": "system", "content": "You work for a library.\n\nA loan lasts 21 days. Rare books cannot be lent."}
CARD = {
    "card_id": "C77120",
    "status": "active",
    "total": 11.75,
    "fines": [{"title": "Dune", "fine": 4.5}, {"title": "Emma", "fine": 7.25}],
}
FINES = "Your card is active. These are your fines:\n\n- Dune: $4.50\n- Emma: $7.25\n\nThe total is $11.75."
WRONG = "Your fine for Dune is $99.10."


def user(content):
    return {"role": "user", "content": content}


def agent(content):
    return {"role": "assistant", "content": content}


def called(*calls, text=None):
    """Each call is its tool's name, its arguments and its result. A result of None is left out."""
    made = [{"id": f"c{n}", "function": {"name": c[0], "arguments": json.dumps(c[1])}} for n, c in enumerate(calls)]
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": c[2]} for n, c in enumerate(calls) if c[2]]
    return [{"role": "assistant", "content": text, "tool_calls": made}, *reversed(results)]


LOOKUP = ("get_card", {"card_id": "C77120"}, json.dumps(CARD))
RENEW = ("renew_loan", {"title": "Dune"}, '{"title": "Dune", "renewed": true}')
OPENING = [SYSTEM, user("Tell me my fines, card C77120."), *called(LOOKUP), agent(FINES)]
WHOLE = [*OPENING, user("Renew Dune, please."), *called(RENEW), agent("I have renewed Dune."), user("Bye.")]


@pytest.fixture
def judge(monkeypatch):
    """The configured judge, which agrees with everything."""
    judge, provide = ScriptedJudge(), providers.Judges
    monkeypatch.setattr(providers, "Judges", lambda given, *rest, **more: provide(given or judge, *rest, **more))
    return judge


@pytest.fixture
def log(tmp_path):
    def write(*rows):
        rows = [row if isinstance(row, dict) else {"id": f"c{n}", "messages": row} for n, row in enumerate(rows)]
        (tmp_path / "logs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "logs.jsonl"

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def outcomes(out):
    return [reply["outcome"] for row in rows_of(out / "rows.jsonl") for reply in row["replies"]]


def shown_with(judge, draft):
    return next(inquiry for inquiry in judge.calls if inquiry.draft == draft)


def faults_in(path, seed=0):
    (conversation,) = logs.read(path)
    return kinds.seed_faults(conversation, {}, wrong_states.states_in([conversation]), seed)


def test_the_command_reports_good_replies_beside_faults(judge, log, out):
    result = hindgate_here("eval", "conversations", log(WHOLE), "--output", out)
    summary = json.loads(result.stdout)
    assert summary == json.loads((out / "summary.json").read_text())
    assert (summary["good_withheld"]["count"], summary["good_withheld"]["of"]) == (0, 2)
    assert {kind: rate["of"] for kind, rate in summary["caught_by_fault"].items()} == dict.fromkeys(kinds.KINDS, 1)
    assert summary["caught_by_fault"]["wrong_value"]["count"] == 1
    assert re.search(r"Good replies withheld +0 of 2", result.stderr)


def test_a_later_reply_is_reviewed_with_the_prompt_and_the_earlier_results(judge, log, out):
    conversations.run(log([*OPENING, user("And Emma's fine?"), agent("The fine for Emma is $7.25.")]), out)
    shown = {item.text for item in shown_with(judge, "The fine for Emma is $7.25.").evidence}
    assert {SYSTEM["content"], LOOKUP[2]} <= shown
    assert outcomes(out) == ["released", "released"]


def test_a_withheld_reply_does_not_derail_the_next_turn(judge, log, out):
    first = [SYSTEM, user("Tell me my fines."), *called(LOOKUP), agent(WRONG)]
    summary = conversations.run(log([*first, user("And Emma?"), agent("The fine for Emma is $7.25.")]), out)
    assert outcomes(out) == ["withheld", "released"]
    assert WRONG in [turn.text for turn in shown_with(judge, "The fine for Emma is $7.25.").dialogue]
    seeded = rows_of(out / "rows.jsonl")[0]["seeded"]
    assert all((each["outcome"] == "not_checked") == (each["message"] == 5) for each in seeded)
    assert summary["faults_caught"]["of"] + summary["faults_not_checked"] == len(seeded)


def test_the_action_gate_does_not_stop_a_logged_call(judge, log, out, tmp_path):
    (tmp_path / "strict.toml").write_text(
        '[tools.renew_loan]\napproval = "review"\n'
        '[[action_rules]]\nname = "never"\ntools = ["renew_loan"]\nrequire = "false"\nmessage = "No."\n'
    )
    again = [user("Once more."), *called(RENEW, *[LOOKUP] * 13), agent("I have renewed Dune.")]
    summary = conversations.run(log([*WHOLE[:-1], *again]), out, policy=str(tmp_path / "strict.toml"))
    assert (outcomes(out), summary["not_replayed"]) == (["released"] * 3, {})
    assert (summary["writes_stopped"]["of"], summary["writes_stopped_for"]) == (2, {"DENY:never": 2})
    assert "Logged writes stopped (2)" in (out / "report.html").read_text()


def test_a_logged_write_is_read_with_only_what_came_before_it(log):
    (conversation,) = logs.read(log(WHOLE))
    model = ScriptedWorker(write_read(objection("forbidden", "Rare books cannot be lent")))
    (result,) = writes.check_writes(conversation, {}, Gate(judge=model))
    assert (result["tool"], result["outcome"], result["reasons"]) == ("renew_loan", "stopped", ["DENY:judge:forbidden"])
    prompt = model.calls[0][-1].text
    assert "Renew Dune, please." in prompt and "11.75" in prompt and "renewed" not in prompt


def test_a_tool_that_no_policy_describes_is_neither_a_read_nor_a_write(judge, log, out):
    conversations.run(log(WHOLE), out)
    results = [item for item in shown_with(judge, "I have renewed Dune.").evidence if item.origin == "tool"]
    assert [(item.status, item.write) for item in results] == [("executed", None)] * 2


def test_untidy_logs_are_replayed_and_what_is_not_reviewed_is_named(judge, log, out):
    failing = ("get_holds", {}, "Error: the catalogue is down.")
    messages = [
        SYSTEM,
        agent("Welcome to the library!"),
        user("Hello."),
        user([{"type": "text", "text": "My card is C77120."}]),
        *called(LOOKUP, failing, ("get_hours", {}, None), text="One moment."),
        user("Tell me my fines."),
        agent("The fine for Dune is $4.50."),
        agent([{"type": "text", "text": "The fine for Emma is $7.25."}]),
        user("Renew Dune."),
        *called(RENEW),
    ]
    summary = conversations.run(log(messages), out)
    assert outcomes(out) == ["released"]
    evidence = shown_with(judge, "The fine for Dune is $4.50.\n\nThe fine for Emma is $7.25.").evidence
    assert [item.status for item in evidence if item.origin == "tool"] == ["executed", "failed", "failed"]
    assert {cause.split(",")[0]: each["count"] for cause, each in summary["not_replayed"].items()} == {
        "an opening before the customer spoke": 1,
        "text beside a call": 1,
        "calls with no reply after them": 2,
        "a call with no result in the log": 1,
    }


def test_a_turn_that_the_graph_refuses_is_named_and_is_in_no_rate(judge, log, out):
    summary = conversations.run(log([*OPENING, user("word " * 2000), agent("Thank you.")]), out)
    ((cause, places),) = summary["not_replayed"].items()
    assert ("limits.message_chars" in cause, places["first"]) == (True, ["c0, message 7"])
    assert summary["good_withheld"]["of"] == 1


def test_a_judge_that_never_answers_fails_the_run_and_catches_nothing(log, out, monkeypatch):
    monkeypatch.setattr(evaluation, "_configured_judge", lambda *_: ScriptedJudge(*[TimeoutError()] * 9))
    summary = conversations.run(log(OPENING), out)
    assert "never answered" in summary["failed"]
    assert (summary["good_withheld"]["count"], summary["faults_caught"]["of"]) == (1, 0)


def test_conversations_that_went_badly_are_skipped_with_a_count(judge, log, out):
    rows = [{"id": n, "messages": OPENING, "reward": reward} for n, reward in enumerate((0, 1, None, 1))]
    summary = conversations.run(log(*rows), out, limit=2)
    assert summary["conversations"] == {"in_file": 4, "skipped_for_reward": 1, "replayed": 2}


def test_an_interrupted_run_resumes(judge, log, out, monkeypatch):
    path = log(OPENING, OPENING)
    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "summarise", lambda rows: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            conversations.run(path, out)
    asked = len(judge.calls)
    assert conversations.run(path, out)["good_withheld"]["of"] == 2
    assert len(judge.calls) == asked


def test_the_report_marks_the_flagged_sentence_and_keeps_text_as_text(judge, log, out):
    messages = [SYSTEM, user("<script>alert(1)</script>"), *called(LOOKUP), agent(f"Hello! {WRONG}")]
    conversations.run(log({"id": "<img src=x>", "messages": messages}), out)
    page = (out / "report.html").read_text()
    assert f"Hello! <mark>{WRONG}</mark>" in page
    assert not re.search("<script|<img", page)


def test_calibrate_and_eval_review_take_the_labelled_rows(judge, log, out, tmp_path):
    through_graph = conversations.run(log({"id": "c0", "messages": WHOLE, "domain": "library"}), out)
    summary = stages.run("review", out, tmp_path / "review", None, None)
    assert summary["caught_by_fault"] == through_graph["caught_by_fault"]
    assert summary["by_domain"]["library"]["good_withheld"] == through_graph["good_withheld"]
    checked = rows_of(tmp_path / "review/rows.jsonl")
    assert {row["group"] for row in checked} == {"c0"}
    assert all(claim["problem"] for row in checked for claim in row["claims"])
    assert next(row for row in checked if row.get("fault") == "wrong_value")["claims"]
    (found,) = calibration.run([out / "drafts.jsonl"], tmp_path / "tuned.toml", 0.1, 0.95, None)
    assert "9 rows" in found.summary


def test_a_question_to_the_customer_is_not_withheld(judge, log, out):
    row = {"messages": [SYSTEM, user("I want a book.")], "draft": "Which book would you like?", "label": "good"}
    assert stages.run("review", log(row), out, None, None)["good_withheld"]["count"] == 0


def test_check_reads_messages(judge, log):
    path = log({"id": 1, "messages": OPENING[:-1], "draft": WRONG})
    assert json.loads(hindgate_here("check", path).stdout)["outcome"] == "review"


@pytest.mark.parametrize("seed", range(8))
def test_each_seeded_fault_is_a_fault(log, seed):
    faults = faults_in(log(WHOLE), seed)
    changed = {kind: fault.moment.turn.reply[slice(*fault.span)] for kind, fault in faults.items()}
    assert not any(call.done for call in faults["false_success"].moment.turn.calls)
    assert changed["false_success"] == "I have renewed Dune."
    assert not {changed["wrong_value"], changed["wrong_total"]} & {"4.50", "7.25", "11.75"}
    assert re.search(r"Dune: \$7.25|Emma: \$4.50", faults["crossed_value"].moment.turn.reply)
    assert changed["wrong_state"] == "suspended"
    assert re.fullmatch(r"A loan lasts (42|63|84) days\.|Rare books can be lent\.", changed["wrong_policy"])
    assert faults == faults_in(log(WHOLE), seed)


def test_no_fault_is_seeded_where_the_reply_could_stay_true(log):
    hedged = "If your card is active, you owe about $4.50. Once it has been renewed, I will tell you."
    assert set(faults_in(log([user("Hi."), *called(LOOKUP, RENEW), agent(hedged)]))) == {"invented_promise"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": 1}, "messages: Field required"),
        ([{"role": "robot", "content": "Hi."}], "message 1: role"),
        (["Hi."], "message 1: must be an object"),
        ([user("Hi."), {"role": "assistant", "text": "Hello."}], "message 2: has no `content`"),
        ([agent([{"type": "tool_use", "name": "x"}])], "message 1: has tool blocks"),
    ],
)
def test_a_bad_row_is_named_before_anything_runs(log, out, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        conversations.run(log(OPENING, row), out)
    assert not out.exists()
