"""A structured answer is checked in every field, and none that was not reviewed can be seen."""

import re
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, StructuredOutputError, ToolStrategy
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

from hindgate.core import Actor, Call, ProviderError
from hindgate.graph import Agent, HindgateMiddleware, Policy, ScriptedJudge, ScriptedWorker, load_policy
from support.scripts import said

MODES = ["values", "updates", "messages", "tasks", "debug", "checkpoints", "custom"]
THREAD, ALICE = {"configurable": {"thread_id": "t"}}, {"user": "alice"}
LOOK = Call(name="loan")
RIGHT, UNREVIEWED = "Your book is overdue.", "You owe us marzipan."
CARD = "4111111111111111"


class Answer(BaseModel):
    text: str
    fine: float | None = None
    status: str | None = None
    refunded: bool | None = None
    reference: str | None = None
    card: int | str | None = None
    items: list[dict] = []
    category: Literal["late_return", "other"] = "other"
    confidence: float = 0.5
    urgency: int = Field(default=1, ge=1, le=5)
    share: float = Field(default=0, ge=0, le=100)


@tool
def loan():
    """Read the customer's loan."""
    return '{"loan_id": "L4471", "status": "overdue", "fine": 12.5}'


def answer(text=RIGHT, **fields):
    return Call(name="Answer", args={"text": text, **fields})


class Library:
    def __init__(self, *steps, response_format=None, **options):
        self.model, self.seen = ScriptedWorker(*steps), []
        policy = Policy.model_validate(load_policy().model_dump() | {"tools": {"loan": {"read_only": True}}})
        gate = HindgateMiddleware(**{"policy": policy, "memory": False, "judge": ScriptedJudge()} | options)
        given = {"response_format": response_format or ToolStrategy(Answer), "checkpointer": InMemorySaver()}
        self.agent = create_agent(self.model, [loan], middleware=[gate], **given)

    def ask(self):
        """The structured response."""
        for part in self.agent.stream(said("What do I owe?"), THREAD, context=ALICE, stream_mode=MODES):
            self.seen.append(part)
        return self.agent.get_state(THREAD).values["structured_response"]

    @property
    def visible(self):
        return repr([self.seen, *self.agent.get_state_history(THREAD)])

    @property
    def reply(self):
        messages = self.agent.get_state(THREAD).values["messages"]
        return next(each for each in reversed(messages) if each.type == "ai").response_metadata["hindgate"]


def in_blocks(*calls):
    """Calls as Anthropic's and OpenAI's clients give them, with a second copy of their arguments."""
    made = [{**dict(call), "id": f"c{number}"} for number, call in enumerate(calls)]
    blocks = [{"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]} for call in made]
    return AIMessage(blocks, tool_calls=made, additional_kwargs={"tool_calls": made})


NOT_JSON = {"name": "Answer", "args": f'{{"text": "{UNREVIEWED}', "id": "c9", "error": None}
UNUSABLE = {
    "beside a call": [LOOK, answer(UNREVIEWED)],
    "beside a call, in blocks": in_blocks(answer(UNREVIEWED), LOOK),
    "twice": [answer(UNREVIEWED), answer(UNREVIEWED)],
    "twice beside a call": [answer(UNREVIEWED), LOOK, answer(UNREVIEWED)],
    "failing its schema": answer(UNREVIEWED, fine=UNREVIEWED),
    "not JSON": AIMessage("", invalid_tool_calls=[NOT_JSON]),
    "not JSON, beside one that is": AIMessage(
        "", tool_calls=[{**dict(answer()), "id": "1"}], invalid_tool_calls=[NOT_JSON]
    ),
}


@pytest.mark.parametrize("first", UNUSABLE)
def test_an_answer_that_cannot_be_used_is_seen_nowhere(first):
    library = Library(UNUSABLE[first], answer())
    assert library.ask().text == RIGHT and "marzipan" not in library.visible
    assert ("L4471" in library.visible) == ("a call" in first)  # the other call has run
    before, after = library.model.calls
    assert after[: len(before)] == before and after[-1].type == "tool"


@pytest.mark.parametrize(
    ("response_format", "step", "error"),
    [
        (ToolStrategy(Answer, handle_errors=False), UNUSABLE["failing its schema"], StructuredOutputError),
        (ToolStrategy(Answer, handle_errors=False), UNUSABLE["twice"], StructuredOutputError),
        (ProviderStrategy(Answer), f'{{"fine": "{UNREVIEWED}"}}', StructuredOutputError),
        (Answer, UNUSABLE["failing its schema"], ProviderError),
    ],
)
def test_the_error_for_an_unusable_answer_quotes_none_of_it(response_format, step, error):
    library = Library(*[step] * 5, response_format=response_format)
    with pytest.raises(error) as raised:
        library.ask()
    assert "marzipan" not in f"{library.visible} {raised.value} {vars(raised.value)}"


@pytest.mark.parametrize(
    "fields",
    [
        {"fine": 999.0},
        {"fine": 0.5},
        {"items": [{"loan_id": "L4471", "fine": 999}]},
        {"reference": "L9999"},
        {"card": CARD},
        {"card": int(CARD)},
        {"not_in_the_schema": "You owe $999."},
        {"status": "refunded"},
        {"refunded": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("prose", [RIGHT, "ok"])
def test_a_false_field_is_withheld(fields, prose):
    judge = ScriptedJudge() if not fields.keys() & {"status", "refunded"} else False
    library = Library(LOOK, *[answer(prose, **fields)] * 2, judge=judge)
    assert library.ask() is None and library.reply["outcome"] == "review"


def test_true_fields_labels_and_ratings_pass_and_only_the_prose_is_the_replys_text():
    fields = {"fine": 12.5, "status": "overdue", "reference": "L4471", "category": "late_return", "refunded": False}
    library = Library(LOOK, answer(fine=999.0), answer(**fields, confidence=0.93, urgency=4))
    assert (library.ask().fine, library.reply["text"]) == (12.5, RIGHT)
    assert not re.search(r"fine\W+999", library.visible)
    assert "999" in library.model.calls[2][-1].text


@pytest.mark.parametrize(
    "fields",
    [
        {"discount": 0.5},
        {"apr": 0.29},
        {"descuento": 0.35},
        {"share": 40},
        {"priority_days": 3},
        {"credit_score": 72},
        {"items": [{"step": 1}, {"step": 45}]},
        {"items": [{"step": 1, "renewals": 7}, {"step": 2, "renewals": 8}]},
    ],
    ids=str,
)
def test_a_number_that_is_not_plainly_a_rating_or_an_ordinal_is_checked(fields):
    assert Library(LOOK, *[answer(**fields)] * 2).ask() is None


@pytest.mark.parametrize(
    "fields",
    [
        {"confidence": 95, "nivel_de_confianza": 0.8, "sentimentScore": -0.4, "score": 0.7},
        {"items": [{"step": 1, "do": "wait"}, {"step": 2, "do": "return"}]},
        {"items": [{"Schritt": 1, "parts": [{"step_number": "1"}, {"step_number": "2"}]}]},
        {"items": [{"krok": 1}, {"krok": 2}, {"krok": 3}]},
    ],
    ids=str,
)
def test_ratings_and_the_numbering_of_a_list_pass(fields):
    assert Library(LOOK, answer(**fields)).ask().text == RIGHT


def test_an_operator_sees_the_fields_and_approves_the_prose():
    library = Library(LOOK, *[answer(fine=999.0)] * 2)
    library.ask()
    operators = Agent(library.agent)
    assert "fine: 999.0" in operators.review(library.reply["review_id"]).case.draft
    operators.settle(library.reply["review_id"], "approve", Actor(name="olga", role="operator"))
    assert library.reply["text"] == RIGHT


def test_a_card_is_withheld_from_a_field_that_draft_of_leaves_out():
    steps = [answer(fine=999.0, card=CARD), answer(fine=999.0)]
    library = Library(*steps, draft_of=lambda given: given.text)
    assert library.ask().fine == 999.0 and CARD not in library.visible
