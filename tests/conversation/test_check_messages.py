"""`Gate.check` on a conversation, and the rows that it refuses."""

import json
from datetime import UTC, date, datetime

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from hindgate.adapters.files.check_rows import Row
from hindgate.core import InputError, parse
from hindgate.graph import Gate, ScriptedJudge

DRAFT = "Order W1 is pending."


def call(id, name="get_order", arguments='{"order_id": "W1"}'):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def log(result='{"order_id": "W1", "status": "pending"}', **more):
    return [
        {"role": "system", "content": "Returns are free."},
        {"role": "assistant", "content": "Hello! Everything is half price."},
        {"role": "user", "content": [{"type": "text", "text": "My order is W1"}, {"type": "text", "text": "2 mugs"}]},
        {"role": "assistant", "content": None, "tool_calls": [call("a")]},
        {"role": "tool", "tool_call_id": "a", "content": result, **more},
    ]


def seen(messages, **more):
    judge = ScriptedJudge()
    Gate(judge=judge).check(messages=messages, draft=DRAFT, **more)
    return {item.id: item for item in judge.calls[-1].evidence}


def test_instructions_results_the_users_words_and_the_date_are_evidence_and_replies_are_not():
    evidence = seen(log(), facts=["Alice likes mugs."], today=date(2024, 5, 15))
    assert {id: item.text for id, item in evidence.items()} == {
        "m1": "Alice likes mugs.",
        "s1": "Returns are free.",
        "d1": "Today is Wednesday, 2024-05-15.",
        "t1": '{"order_id": "W1", "status": "pending"}',
        "u1": "My order is W1\n2 mugs",
    }
    assert (evidence["t1"].call.args, evidence["t1"].write) == ({"order_id": "W1"}, None)


def test_langchain_messages_are_read_and_the_clock_gives_the_date():
    asking = AIMessage("", tool_calls=[{"id": id, "name": id, "args": {}} for id in "ab"])
    results = [ToolMessage("W1 is pending", tool_call_id="b"), ToolMessage("one", tool_call_id="a")]
    evidence = seen([SystemMessage("Be kind."), HumanMessage("Look."), asking, *results])
    assert [(evidence[id].call.name, evidence[id].text) for id in ("t1", "t2")] == [
        ("a", "one"),
        ("b", "W1 is pending"),
    ]
    assert str(datetime.now(UTC).year) in evidence["d1"].text


@pytest.mark.parametrize(
    ("result", "status"),
    [
        ("Error: no such order", "failed"),
        ("ValueError: bad id", "failed"),
        ('{"error": "locked"}', "failed"),
        ({"success": False}, "failed"),
        ('{"ok": false}', "failed"),
        ('{"status": "error"}', "failed"),
        ('{"status_code": 503}', "failed"),
        ('{"error": null, "ok": true}', "executed"),
        ('{"payment_id": "p1", "status": "failed"}', "executed"),
        ('{"approvalId": "a1", "status": "failed"}', "executed"),
        ('{"amount_paid": 0, "status": "failed"}', "failed"),
        ('{"isValid": false, "result": "failure"}', "failed"),
        ("Errors found: none", "executed"),
        ([12, 34], "executed"),
        ("", "executed"),
    ],
)
def test_a_call_is_done_unless_its_result_is_an_error(result, status):
    assert seen(log(result))["t1"].status == status


def test_a_result_marked_as_an_error_is_not_done():
    assert seen(log("no", status="error"))["t1"].status == "failed"


def test_untidy_logs_are_read():
    messages = [*log()[:3], {"role": "assistant", "tool_calls": [call("a", arguments="{oops"), call("b")]}]
    messages += [{"role": "tool", "content": "first"}, {"role": "tool", "tool_call_id": "z", "content": "stray"}]
    assert [item.text for item in seen(messages).values() if item.origin == "tool"] == ["first", "stray"]


def test_a_draft_in_other_letters_is_the_draft():
    assert parse(Row, {"question": "Why?", "facts": [], "Draft": DRAFT}, "row").draft == DRAFT


@pytest.mark.parametrize("name", ["answer", "Response", "draft_text", "modelOutput"])
def test_a_draft_under_another_name_is_refused(name):
    with pytest.raises(InputError, match=f"rename `{name}` to `draft`"):
        parse(Row, {"question": "Why?", "facts": [], name: DRAFT}, "row")


def test_an_answerability_row_is_a_preflight():
    assert parse(Row, {"question": "Why?", "facts": [], "answers": ["so"], "answerable": True}, "row").draft is None


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"messages": log()[:2]}, "a reply goes in `draft`"),
        ({"messages": [], "draft": DRAFT}, "holds no message"),
        ({"messages": json.dumps(log()), "draft": DRAFT}, "must be a list"),
        ({"messages": [{"role": "narrator", "content": "Hi"}], "draft": DRAFT}, "message 1 cannot be read"),
        ({"facts": [], "draft": DRAFT}, "give a question, or messages"),
        ({"messages": log("x" * 200_000), "draft": DRAFT}, "raise limits.conversation_chars"),
        ({"question": "Why?", "facts": ["x" * 200_001]}, "over the limit of 200,000"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_the_judge_is_asked(given, problem):
    judge = ScriptedJudge()
    with pytest.raises(InputError, match=problem):
        Gate(judge=judge).check(**given)
    assert not judge.calls


LOOKED_UP = {
    "anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "get_loan", "input": {"id": "L8"}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": '{"fine": 3.4}'}]},
    ],
    "opentelemetry": [
        {"role": "user", "parts": [{"type": "text", "content": "And loan L8?"}]},
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "a", "name": "get_loan", "arguments": {"id": "L8"}}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": {"fine": 3.4}}]},
    ],
}


@pytest.mark.parametrize("form", LOOKED_UP)
def test_a_log_whose_results_are_parts_of_a_message_is_read(form):
    judge, messages = ScriptedJudge(), [("user", "What is my fine?"), *LOOKED_UP[form]]
    assert Gate(judge=judge).check(messages=messages, draft="It is $3.40.").outcome == "proceed"
    [result] = [item for item in judge.calls[0].evidence if item.call]
    assert (result.call.name, result.call.args) == ("get_loan", {"id": "L8"})
