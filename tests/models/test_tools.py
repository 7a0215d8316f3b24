import pytest

from hindgate.adapters.local_models import tools
from hindgate.adapters.local_models.schema import Function, Message, Tool

OFFERED = [Tool(function=Function(name="refund", description="Refund an order."))]
CALL = {"name": "refund", "arguments": {"order": "A1"}}
ASKED = Message(role="user", content="Refund A1.")
CALLED = Message(role="assistant", tool_calls=[{"function": {"name": "refund", "arguments": '{"order": "A1"}'}}])
RESULT = Message(role="tool", content="done")


def test_tools_join_the_callers_system_prompt():
    system, user = tools.render([Message(role="system", content="Be brief."), ASKED], OFFERED)
    assert system["content"].startswith("Be brief.")
    assert '"description": "Refund an order."' in system["content"]
    assert user == {"role": "user", "content": "Refund A1."}


def test_text_parts_are_joined_and_no_prompt_is_added_without_tools():
    message = Message(role="user", content=[{"type": "text", "text": "a"}, {"type": "text", "text": "b"}])
    assert tools.render([message], []) == [{"role": "user", "content": "a\nb"}]


def test_earlier_calls_are_shown_as_the_model_would_write_them():
    *_, called, result = tools.render([ASKED, CALLED, RESULT], OFFERED)
    assert tools.parse(called["content"], OFFERED) == [CALL]
    assert result["role"] == "user"
    assert "returned: done" in result["content"]


def test_earlier_calls_are_prose_when_no_call_is_wanted():
    _, called, _ = tools.render([ASKED, CALLED, RESULT], [])
    assert called["content"] == 'I ran refund with {"order": "A1"}.'


def test_a_lone_call_without_its_closing_tag_is_read():
    assert tools.parse(' <tool_call>\n{"name": "refund", "arguments": {"order": "A1"}}', OFFERED) == [CALL]


@pytest.mark.parametrize(
    "text",
    [
        "Sorry.",
        "<tool_call>[]</tool_call>",
        '<tool_call>[{"name": "refund", "arguments": {"order": ',
        '<tool_call>[{"name": "erase", "arguments": {}}]</tool_call>',
        '<tool_call>[{"name": "refund", "arguments": "A1"}, 3, {"name": []}]</tool_call>',
        'You wrote <tool_call>[{"name": "refund", "arguments": {}}]</tool_call>',
    ],
)
def test_broken_quoted_and_unknown_calls_are_not_calls(text):
    assert tools.parse(text, OFFERED) == []


def test_a_new_user_message_starts_a_new_turn():
    assert tools.calls_this_turn([ASKED, CALLED, RESULT]) == [CALL]
    assert tools.calls_this_turn([ASKED, CALLED, RESULT, ASKED]) == []
