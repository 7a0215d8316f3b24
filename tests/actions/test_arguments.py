"""Rules, people and the ledger see the arguments that the tool will really get."""

import itertools
import math
from collections.abc import Iterable
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any

import pydantic.v1
import pytest
from actions.till import DONE, OPERATOR
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt import ToolRuntime
from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator

from hindgate.core import Call
from hindgate.core.values import digest
from hindgate.graph import load_policy

POLICY = """
[tools.refund]
approval = "{approval}"

[[action_rules]]
name = "cap"
tools = ["refund"]
require = "args.amount <= 30"
message = "Too much."
"""


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def shop(till, tmp_path):
    """Builds a shop whose worker proposes a refund with each of the given arguments. `got` is what the tool got."""

    def build(schema, *proposals, approval="confirm", **options):
        got = []

        def refund(**args):
            got.append(args)
            return "Refunded."

        (tmp_path / "shop.toml").write_text(POLICY.format(approval=approval))
        refunding = StructuredTool(name="refund", description="Refund.", func=refund, args_schema=schema)
        steps = [step if step == DONE else Call(name="refund", args=step) for step in proposals]
        built = till(*steps, **{"tools": [refunding], "policy": load_policy(tmp_path / "shop.toml")} | options)
        built.got = got
        return built

    return build


class WithFee(BaseModel):
    amount: Annotated[float, AfterValidator(lambda amount: amount + 5)]
    note: str | None = None


class OldWithFee(pydantic.v1.BaseModel):
    amount: float
    _fee = pydantic.v1.validator("amount", allow_reuse=True)(lambda amount: amount + 5)


class Fifty(BaseModel):
    amount: int = 50


class Plain(BaseModel):
    amount: float
    account: str = "main"


def json_schema(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("schema", "args"),
    [
        (WithFee, {"amount": 28}),
        (OldWithFee, {"amount": 28}),
        (Fifty, {}),
        (json_schema(amount={"type": "number", "default": 50}), {}),
    ],
)
def test_a_rule_sees_what_the_schema_makes_of_an_argument(shop, schema, args):
    till = shop(schema, args, approval="allow")
    assert (till.say().calls[0].status, till.got) == ("denied", [])
    assert "Too much." in till.results[0]
    assert till.agent.preview("refund", args, user="alice").reasons == ("cap: Too much.",)


def test_the_customer_agrees_to_what_runs_and_the_validator_is_applied_once(shop):
    loaded = []
    till = shop(WithFee, {"amount": 20}, records=lambda call, scope: loaded.append(call.args))
    assert till.say("Refund $20.").text.startswith("Refund:\n- Amount: 25.0\n")
    assert (till.say("yes").text, till.got) == (DONE, [{"amount": 25, "note": None}])
    assert loaded[0] == {"amount": 25}
    assert "changed the arguments" not in till.results[0]


def test_json_schema_defaults_are_shown_and_sent_at_any_depth(shop):
    line = json_schema(count={"type": "integer", "default": 1})
    schema = json_schema(
        amount={"type": "number", "default": 10},
        lines={"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#/$defs/line"}}]},
        unfit={"type": "string", "default": 3},
        blank={"type": ["string", "null"], "default": None},
    )
    till = shop(schema | {"$defs": {"line": line}}, {"lines": [{}, {"count": 2}]})
    assert till.say().text.startswith("Refund:\n- Amount: 10\n- Lines:\n  - Count: 1\n  - Count: 2\n")
    till.say("yes")
    assert till.got == [{"amount": 10, "lines": [{"count": 1}, {"count": 2}]}]


def test_a_default_that_differs_each_time_runs_as_shown_and_makes_no_new_call(shop):
    numbers = itertools.count(1)

    class Line(BaseModel):
        day: date = Field(default_factory=lambda: date.fromordinal(700_000 + next(numbers)))

    class Referenced(BaseModel):
        amount: Decimal
        coupon: str = ""
        lines: list[Line]
        reference: str = Field(default_factory=lambda: f"ref-{next(numbers)}")

    args = {"amount": "20.10", "lines": [{}]}
    till = shop(Referenced, args, DONE, args)
    shown = till.agent.review(till.say().review_id).action.call.args
    till.say("yes")
    [got] = till.got
    assert ("coupon" in shown, got["coupon"]) == (False, "")  # so that `has(args.coupon)` says whether one was given
    assert (shown["amount"], got["amount"]) == (20.1, Decimal("20.10"))
    assert (got["reference"], got["lines"][0].day.isoformat()) == (shown["reference"], shown["lines"][0]["day"])
    assert "done once already" in till.say(thread="other").text


def test_the_customer_is_asked_again_when_a_validator_has_changed_its_mind(shop):
    fees = [5]

    class Changing(BaseModel):
        amount: Annotated[int, AfterValidator(lambda amount: amount + fees[-1])]

    till = shop(Changing, {"amount": 20})
    till.say()
    fees.append(7)
    assert (till.say("yes").text.splitlines()[1], till.got) == ("- Amount: 27", [])
    till.say("yes")
    assert till.got == [{"amount": 27}]


def test_a_tool_does_not_run_with_arguments_that_changed_after_the_last_check(shop):
    def refund(amount: int, runtime: ToolRuntime[Any, Any]):
        got.append(amount)

    class Hidden(BaseModel, arbitrary_types_allowed=True):
        amount: int
        runtime: ToolRuntime[Any, Any]

        @model_validator(mode="after")
        def _raised(self):
            self.amount += 30 * len(self.runtime.state)
            return self

    got = []
    refunding = StructuredTool(name="refund", description="Refund.", func=refund, args_schema=Hidden)
    till = shop(Plain, {"amount": 20}, approval="allow", tools=[refunding])
    assert (till.say().calls[0].status, got) == ("failed", [])
    assert "than those that were checked" in till.results[0]


def test_a_validator_knows_the_user_and_its_refusal_comes_before_the_question(shop):
    class Limited(BaseModel):
        acting_user: str
        amount: int

        @model_validator(mode="after")
        def _limit(self):
            self.amount = min(self.amount, {"alice": 15}[self.acting_user])
            return self

    till = shop(Limited, {"amount": 40}, DONE, {"amount": 40})
    assert till.say().text.startswith("Refund:\n- Amount: 15\n")
    till.say("yes")
    assert till.got == [{"amount": 15, "acting_user": "alice"}]
    assert till.say(thread="his", user="bob").calls[0].status == "denied"


def test_an_edit_puts_to_the_schema_only_what_it_changes(shop):
    till = shop(WithFee, {"amount": 20}, approval="review")
    edit = {"type": "edit", "args": {"amount": 25, "note": "Goodwill"}}
    reply = till.agent.settle(till.say().review_id, edit, OPERATOR)
    till.agent.settle(reply.review_id, "approve", OPERATOR)
    assert till.got == [{"amount": 25, "note": "Goodwill"}]


def test_a_secret_and_an_alias_reach_the_rules_as_they_were_written(shop):
    class Card(BaseModel):
        pin: SecretStr = Field(alias="pinCode")

    class Secret(BaseModel):
        amount: int
        card: Card

    args = {"amount": 5, "card": {"pinCode": "0420"}}
    till = shop(Secret, args, approval="allow")
    assert till.agent.preview("refund", args, user="alice").call.args == args
    till.say()
    assert till.got[0]["card"].pin.get_secret_value() == "0420"


def test_arguments_of_other_types_reach_the_tool_whole(shop):
    class Varied(BaseModel):
        amount: int
        items: Iterable[str]
        at: time
        counts: dict[int, int]
        most: float = math.inf

    args = {"amount": 5, "items": ["mug"], "at": "10:00", "counts": {"7": 2}}
    till = shop(Varied, args, approval="allow")
    assert till.agent.preview("refund", args, user="alice").call.args == args | {"most": "inf"}
    till.say()
    [got] = till.got
    assert (list(got["items"]), got["at"], got["counts"], got["most"]) == (["mug"], time(10), {7: 2}, math.inf)


def test_a_tool_keeps_its_own_state(shop):
    class Counting(BaseTool):
        name: str = "refund"
        description: str = "Refund."
        total: int = 0

        def _run(self, amount: int = 7):
            self.total += amount
            return "Refunded."

    counting = Counting()
    shop(Plain, {}, approval="allow", tools=[counting]).say()
    assert counting.total == 7


@pytest.mark.parametrize("thread", ["t", "other"])
@pytest.mark.parametrize(
    ("again", "is_repeat"),
    [({"amount": 20.0}, True), ({"amount": 20, "account": "main"}, True), ({"amount": 20.5}, False)],
)
def test_the_same_values_in_another_spelling_are_a_repeat(shop, thread, again, is_repeat):
    till = shop(Plain, {"amount": 20}, DONE, again, approval="allow")
    till.say()
    assert ("done once already" in till.say("Once more.", thread=thread).text) == is_repeat
    assert len(till.got) == 2 - is_repeat


def test_a_repeat_on_another_thread_is_found_whatever_its_text_holds(shop):
    account = 'Señora "50%_off" \\ \n' * 20
    till = shop(Plain, {"amount": 20.0, "account": account}, DONE, {"account": account, "amount": 20}, approval="allow")
    till.say()
    assert "done once already" in till.say(thread="other").text


def test_a_call_keeps_the_hash_that_stored_ledgers_have_for_it(shop):
    till = shop(WithFee, {"amount": 20})
    review = till.agent.review(till.say().review_id)
    assert review.call_hash == digest(review.scope.key, "refund", {"amount": 20})
