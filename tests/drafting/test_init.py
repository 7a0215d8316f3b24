"""`hindgate init` drafts a policy that loads, and that gates the agent once its suggestions are accepted."""

import json
import re
import sys
import tomllib
import uuid
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from hindgate.core import Call, InputError, ProviderError
from hindgate.evals.drafting import run
from hindgate.graph import (
    Agent,
    HindgateMiddleware,
    ScriptedJudge,
    ScriptedMemory,
    ScriptedWorker,
    build_graph,
    load_policy,
)
from support.cli import hindgate_here
from support.servers import Server, completion

LIMIT = "Never waive a fine of more than $10."
PROMPT = f"# Library\n\nBe kind. {LIMIT} A loan lasts 21 days."
CARDS = {
    "C1": {"card_id": "C1", "holder": "alice", "fine": 4},
    "C2": {"card_id": "C2", "holder": "bob", "fine": 4},
    "C3": {"card_id": "C3", "holder": "alice", "fine": 12},
}
TEXT = {"type": "string"}
FILE = Path("policy.toml")
called = []


@tool
def get_card(card_id: str) -> dict:
    """Look up a library card."""
    called.append("get_card")
    return CARDS[card_id]


@tool
def waive_fine(card_id: str) -> dict:
    """Waive the fine on a card."""
    called.append("waive_fine")
    return {"card_id": card_id, "waived": True}


@tool
def renew_loan(customer_id: str, days: int | None = None) -> str:
    """Renew a loan."""
    called.append("renew_loan")
    return "Renewed."


@tool
def transfer_to_human() -> str:
    """Hand over to a librarian."""
    called.append("transfer_to_human")
    return "Transferred."


TOOLS = [get_card, waive_fine, renew_loan, transfer_to_human]


@dataclass
class Customer:
    user: str


class Drafter(BaseChatModel):
    """Gives its answers in order, and fails when they run out."""

    answers: list
    prompts: list = []

    @property
    def _llm_type(self):
        return "drafter"

    def _generate(self, messages, *_, **__):
        self.prompts.append(messages[-1].text)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(self.answers.pop(0))))])


def tables(**changes):
    record = {"record_tool": "get_card", "record_args": [{"name": "card_id", "value": "args.card_id"}]}
    waive = {"name": "waive_fine", "describe": "Waive the fine on {args.card_id}.", "owners": ["record.holder"]}
    return {"tools": [{**waive, **record, **changes}]}


def rules(*changes):
    small = {"quote": LIMIT, "name": "small", "tools": ["waive_fine"], "require": "record.fine <= 10"}
    return {"rules": [{**small, "message": "That fine is too large.", **change} for change in changes]}


@pytest.fixture(autouse=True)
def library(tmp_path, monkeypatch):
    """The module `library`, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    module = SimpleNamespace(agent=create_agent(ScriptedWorker(), TOOLS, system_prompt=PROMPT), tools=TOOLS)
    monkeypatch.setitem(sys.modules, "library", module)
    called.clear()
    return module


def draft(library, *answers, prompt=PROMPT, **options):
    model = Drafter(answers=list(answers))
    library.agent = create_agent(model, TOOLS, system_prompt=prompt)
    return run("library:agent", FILE, **options).draft, model


def logs(*waivers, **keys):
    """Write a conversation for each list of steps, where a step is a tool and a card."""
    rows = []
    for number, steps in enumerate(waivers):
        messages = [{"role": "user", "content": "Waive my fine."}]
        for name, card in steps:
            function = {"name": name, "arguments": json.dumps({"card_id": card})}
            result = CARDS[card] if name == "get_card" else {"card_id": card, "waived": True}
            messages.append({"role": "assistant", "tool_calls": [{"id": "c", "function": function}]})
            messages.append({"role": "tool", "tool_call_id": "c", "content": json.dumps(result)})
        rows.append(json.dumps({"id": f"log{number}", "messages": messages, **keys}))
    Path("logs.jsonl").write_text("\n".join(rows))
    return Path("logs.jsonl")


def waived(card):
    return [("get_card", card), ("waive_fine", card)]


def accepted(enforce=False):
    text = re.sub(r"(?m)^# ", "", FILE.read_text())
    Path("accepted.toml").write_text(text.replace('mode = "monitor"\n', "") if enforce else text)
    return load_policy("accepted.toml")


def status_of_waiver(policy, card):
    model = ScriptedWorker()
    model.steps = [Call(name="waive_fine", args={"card_id": card}), "Sorry."]
    gate = HindgateMiddleware(policy=policy, memory=False, judge=False)
    agent = create_agent(model, TOOLS, middleware=[gate], context_schema=Customer, checkpointer=InMemorySaver())
    message = {"messages": [("user", f"Waive the fine on {card}.")]}
    state = agent.invoke(message, {"configurable": {"thread_id": uuid.uuid4().hex}}, context=Customer("alice"))
    return state["messages"][-1].response_metadata["hindgate"]["calls"][0]["status"]


def test_with_no_model_every_tool_is_a_write_and_the_rest_is_suggested():
    hindgate_here("init", "library:agent")
    as_written = load_policy(FILE)
    assert [(table.write, table.approval, table.record) for table in as_written.tools.values()] == [
        (True, None, None)
    ] * 4
    assert [rule.require for rule in as_written.action_rules] == ["string(args.customer_id) == user"]
    assert as_written.tools["renew_loan"].describe is None  # a template could not show `days`
    assert f"## - {LIMIT}" in FILE.read_text()

    tools = accepted().tools
    assert [name for name, table in tools.items() if table.read_only] == ["get_card"]
    assert tools["transfer_to_human"].hands_over
    assert tools["waive_fine"].record.args == {"card_id": "args.card_id"}
    assert not called


def test_with_logs_and_a_named_read_the_file_keeps_customers_to_their_own_records():
    hindgate_here("init", "library:tools", "--logs", str(logs(waived("C1"))), "--read-only", "get_card")
    assert [status_of_waiver(FILE, card) for card in ("C1", "C2")] == ["waiting", "denied"]


def test_until_its_record_is_accepted_an_ownership_rule_denies():
    run("library:agent", FILE, logs=logs(waived("C1")))
    assert status_of_waiver(FILE, "C2") == "denied"


def test_a_drafted_rule_stands_under_its_sentence_and_starts_in_monitor_mode(library):
    history = logs(waived("C1"), [*waived("C3"), ("waive_fine", "C3")], waived("C2"), user="alice")
    result, model = draft(library, tables(), rules({"quote": "never waive a fine of more"}), logs=history)
    text = FILE.read_text()
    assert not called
    assert (
        f'## "{LIMIT}"\n## It would have denied 1 of 3 logged calls.\n## - log1: waive_fine {{"card_id": "C3"}}\n'
        "## Not tried on 1 of the logged calls: the log has no current result of the record's read.\n[[action_rules]]"
    ) in text
    assert '## - log2: get_card {"card_id": "C2"}' in text
    assert result.uncovered == ["Be kind.", "A loan lasts 21 days."]
    assert len(model.prompts) == 2 and all("result.fine" in prompt for prompt in model.prompts)
    assert status_of_waiver(accepted(), "C3") == "waiting"
    assert [status_of_waiver(accepted(enforce=True), card) for card in ("C1", "C3")] == ["waiting", "denied"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"require": "len(record.fine) < 1"}, "does not load"),
        ({"quote": "Never waive any fine at all on Sundays."}, "no sentence"),
        ({"quote": "a"}, "no sentence"),
        ({"require": "true"}, "allows every call"),
        ({"tools": ["pay"]}, "no tool pay"),
        ({"tools": ["transfer_to_human"]}, "has no record"),
        ({"require": "args.amount < 10"}, "no argument amount"),
        ({"require": "args['the-amount'] < 10"}, "no argument the-amount"),
        ({"otherwise": "confirm"}, "otherwise"),
        ({"require": "record.owed < 10"}, "record.owed is missing"),
    ],
)
def test_an_unusable_rule_is_asked_for_once_more_and_then_reported(library, fault, cause):
    broken = rules(fault, {**fault, "name": "other"})
    result, model = draft(library, tables(), broken, rules({}, {**fault, "name": "other"}), logs=logs(waived("C1")))
    assert cause in model.prompts[2]
    assert [rule.name for rule in load_policy(FILE).action_rules if rule.mode == "monitor"] == ["small"]
    (note,) = result.left_out
    assert "other" in note and cause in note and "## - The rule other" in FILE.read_text()


def test_a_rule_that_reads_the_user_is_enforced_and_one_on_time_needs_the_day_of_the_logs(library):
    on_time = {"name": "late", "require": "now.getHours() < 18"}
    draft(library, tables(), rules({"require": "record.holder == user"}, on_time), logs=logs(waived("C1")))
    assert [rule.mode for rule in load_policy(FILE).action_rules[-2:]] == ["enforce", "monitor"]
    assert "the row has no `today`" in FILE.read_text()
    FILE.unlink()
    draft(library, tables(), rules(on_time), logs=logs(waived("C1"), today="2030-01-01T19:00:00Z"))
    assert "denied 1 of 1" in FILE.read_text()


@pytest.mark.parametrize(
    "fault",
    [
        {"describe": "Waive the fine."},
        {"describe": "Waive {args.card_id} of {record.holder}."},
        {"describe": "Waive {args.card_id:money}."},
        {"record_tool": "renew_loan"},
        {"record_args": []},
        {"owners": ["true || record.holder"]},
        {"owners": ["record.holders[].id"]},
        {"kind": "update"},
        {"name": "waive"},
    ],
)
def test_an_unusable_part_of_a_table_gives_way_to_the_one_from_names(library, fault):
    result, _ = draft(library, tables(**fault), rules())
    table = accepted().tools["waive_fine"]
    assert len(result.left_out) == 1
    assert table.describe != fault.get("describe") and table.record.args == {"card_id": "args.card_id"}


def test_the_models_and_the_prompts_text_stay_text(library):
    odd = '"""\\ \x1b\x7f\u2028\r\n[tools.renew_loan]\nread_only = true\n# approval = "allow"'
    answers = tables(describe="Waive {args.card_id}" + odd), rules({"message": "No" + odd}, {"name": odd, "quote": odd})
    draft(library, *answers, rules(), prompt=PROMPT + odd)
    assert tomllib.loads(FILE.read_text())["tools"]["renew_loan"] == {}
    table = accepted().tools["renew_loan"]
    assert table.write and table.approval is None


def test_nothing_is_overwritten_and_a_model_that_fails_leaves_no_file(library):
    with pytest.raises(ProviderError):
        draft(library, tables())
    assert not FILE.exists()
    FILE.write_text("mine")
    with pytest.raises(InputError, match="overwrites nothing"):
        draft(library, tables(), rules())
    assert FILE.read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["library:nothing"], "cannot load"), (["json:dumps"], "no tools"), (["library:agent", "--read-only", "x"], "x")],
)
def test_bad_input_is_refused_with_the_cause(arguments, cause):
    assert cause in hindgate_here("init", *arguments, code=2).stderr


def test_the_configured_judge_drafts_for_an_agent_that_has_the_middleware(library, monkeypatch):
    gate = HindgateMiddleware(memory=False, judge=False)
    library.agent = create_agent(Drafter(answers=[]), TOOLS, system_prompt=PROMPT, middleware=[gate])
    with Server(completion(json.dumps(tables())), completion(json.dumps(rules({})))) as server:
        for name, value in {"JUDGE": "chat", "JUDGE_URL": server.url, "JUDGE_MODEL": "test"}.items():
            monkeypatch.setenv(f"HINDGATE_{name}", value)
        hindgate_here("init", "library:agent", "--no-model", "--output", "plain.toml")
        assert not server.requests
        hindgate_here("init", "library:agent")
    assert load_policy(FILE).action_rules[-1].name == "small"


def graph_of(*nodes):
    steps = [(f"step{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(MessagesState).add_sequence(steps).set_entry_point("step0").compile()


@pytest.mark.parametrize(
    "build",
    [
        lambda: ToolNode(TOOLS),
        lambda: graph_of(ToolNode(TOOLS)),
        lambda: graph_of(ToolNode(TOOLS[:2]), ToolNode(TOOLS)),
        lambda: graph_of(ToolNode(TOOLS[:2]), graph_of(ToolNode(TOOLS[2:]))),
        lambda: graph_of(ToolNode(TOOLS).with_fallbacks([RunnableLambda(dict)])),
        lambda: graph_of(ToolNode(TOOLS[:2]), ToolNode(TOOLS[2:]).with_retry()),
    ],
    ids=["node", "graph", "shared tools", "subgraph", "fallbacks", "retry"],
)
def test_every_tool_of_a_graph_gets_a_table(library, build):
    library.graph = build()
    assert "--prompt" in hindgate_here("init", "library:graph").stderr
    assert list(accepted().tools) == [each.name for each in TOOLS]
    assert not called


def test_a_prompt_file_takes_the_place_of_the_agents_prompt(library):
    model = Drafter(answers=[tables(), rules({})])
    library.agent = create_agent(model, TOOLS, system_prompt="Speak like a pirate.")
    Path("prompt.txt").write_text(f"{LIMIT}\n\nThe café is shut.", encoding="utf-8-sig", newline="\r\n")
    hindgate_here("init", "library:agent", "--prompt", "prompt.txt")
    text = FILE.read_text(encoding="utf-8")
    assert f'## "{LIMIT}"\n[[action_rules]]' in text and text.endswith("## - The café is shut.\n")
    assert "pirate" not in text + "".join(model.prompts)


@pytest.mark.parametrize(
    ("source", "cause"),
    [("{}['API_KEY']", "line 1 (KeyError: 'API_KEY')"), ("def (", "SyntaxError"), ("raise SystemExit", "SystemExit")],
)
def test_a_module_that_fails_to_import_is_refused_with_the_cause(source, cause):
    Path("broken_agent.py").write_text(source)
    error = hindgate_here("init", "broken_agent:agent", code=2).stderr
    assert cause in error and "broken_agent.py" in error


def test_an_owner_that_the_model_drops_is_still_suggested(library):
    draft(library, {"tools": [{"name": "renew_loan", "describe": "Renew for {args.customer_id}."}]}, rules())
    assert not load_policy(FILE).action_rules
    assert "string(args.customer_id) == user" in [rule.require for rule in accepted().action_rules]


def test_a_comment_in_a_drafted_condition_does_not_swallow_its_next_line(library):
    answer = rules({"require": "record.fine > 0 // owes something\n&& record.fine <= 10"})
    draft(library, tables(), answer, logs=logs(waived("C1")))
    assert status_of_waiver(accepted(enforce=True), "C3") == "denied"
    assert status_of_waiver(accepted(enforce=True), "C1") == "waiting"


def tool_of(name, result=None, **properties):
    required = [argument for argument, schema in properties.items() if "default" not in schema]
    schema = {"type": "object", "properties": properties, "required": required}
    return StructuredTool(name=name, args_schema=schema, func=lambda **_: result or "Done.")


def log_of(*steps):
    """Write one conversation of Alice's, where a step is a tool, its arguments and its result."""
    messages = [{"role": "user", "content": "Help me."}]
    for name, args, result in steps:
        messages.append({"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": args}}]})
        messages.append({"role": "tool", "content": json.dumps(result)})
    Path("logs.jsonl").write_text(json.dumps({"user": "alice", "messages": messages}))
    return Path("logs.jsonl")


def verdicts(tools, name, args):
    """Return the drafted policy's verdicts on a call by Alice, and by Bob."""
    parts = {"worker": ScriptedWorker(), "memory": ScriptedMemory(), "judge": ScriptedJudge()}
    agent = Agent(build_graph(tools=tools, policy=FILE, **parts))
    return [agent.preview(name, args, user=user).verdict for user in ("alice", "bob")]


@pytest.mark.parametrize(("argument", "owner"), [("in", "user-id"), ("card.id", "user.id"), ("card-id", "User ID")])
def test_a_key_that_is_no_plain_name_gets_its_record_and_its_ownership_rule(library, argument, owner):
    card = {"the card": {owner: "alice"}}
    tools = [tool_of(name, card, **{argument: TEXT}) for name in ("get_card", "ban_card")]
    library.tools = [*tools, tool_of("renew", **{owner: TEXT})]
    run("library:tools", FILE, known_reads=["get_card"], logs=log_of(("get_card", {argument: "C1"}, card)))
    assert verdicts(library.tools, "ban_card", {argument: "C1"}) == ["confirm", "deny"]
    assert verdicts(library.tools, "renew", {owner: "alice"}) == ["confirm", "deny"]


@pytest.mark.parametrize("owner", ["args.reader-no", "args['reader-no']"])
def test_a_model_may_write_such_a_key_in_either_way_and_a_null_for_nothing(library, owner):
    tools = [tool_of("renew", **{"reader-no": TEXT})]
    table = {"name": "renew", "describe": "Renew for {args.reader-no}.", "record_args": None, "owners": [owner]}
    library.agent = create_agent(Drafter(answers=[{"tools": [table]}]), tools)
    assert not run("library:agent", FILE).draft.left_out
    assert verdicts(tools, "renew", {"reader-no": "alice"}) == ["confirm", "deny"]


def test_an_argument_that_held_the_user_is_an_owner_and_is_suggested_for_other_tools(library):
    library.tools = [tool_of(name, reader=TEXT) for name in ("list_loans", "lend_to")]
    run("library:tools", FILE, logs=log_of(("list_loans", {"reader": "alice"}, [])))
    assert [rule.tools for rule in load_policy(FILE).action_rules] == [("list_loans",)]
    assert [rule.tools for rule in accepted().action_rules] == [("list_loans",), ("lend_to",)]


def test_a_rule_is_tried_on_logged_calls_with_their_defaults(library):
    full = {"type": "boolean", "default": False}
    tools = [tool_of(name, card_id=TEXT, full=full) for name in ("get_card", "waive_fine")]
    answers = [tables(), rules({"require": "args.full || record.fine <= 10"})]
    library.agent = create_agent(Drafter(answers=answers), tools, system_prompt=PROMPT)
    history = log_of(("get_card", {"card_id": "C3", "full": False}, CARDS["C3"]), ("waive_fine", {"card_id": "C3"}, {}))
    run("library:agent", FILE, logs=history)
    assert f'## "{LIMIT}"\n## It would have denied 1 of 1' in FILE.read_text()


@pytest.mark.parametrize(
    ("field", "schema", "fits"),
    [
        ("fee_cents:money", {"type": "integer"}, True),
        ("fee_usd:money", {"type": "integer"}, False),
        ("fee_usd:,.2f", {"type": "number"}, True),
        ("due:date", {**TEXT, "format": "date"}, True),
        ("due:date", {**TEXT, "format": "date-time"}, False),
    ],
)
def test_a_drafted_format_must_show_the_value_truly(library, field, schema, fits):
    answer = {"tools": [{"name": "pay", "describe": f"Pay {{args.{field}}}."}]}
    library.agent = create_agent(Drafter(answers=[answer]), [tool_of("pay", **{field.partition(":")[0]: schema})])
    run("library:agent", FILE)
    assert (field in load_policy(FILE).tools["pay"].describe) is fits


def test_a_hand_over_gets_no_template_that_would_show_its_note(library):
    library.tools = [tool_of("transfer_to_human", summary=TEXT)]
    run("library:tools", FILE)
    assert accepted().tools["transfer_to_human"].describe is None


def test_a_sentence_that_is_wrapped_stays_whole(library):
    sentence = "A loan of a book from any of our branches lasts 21 days."
    result, _ = draft(library, tables(), rules(), prompt=sentence.replace(" lasts", "\n  lasts") + "\nbe kind")
    assert result.uncovered == [sentence, "be kind"]
