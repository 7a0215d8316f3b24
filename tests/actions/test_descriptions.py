"""What a customer reads of a call: words and not JSON, with every value, and a yes that still fits."""

import json
from datetime import date, datetime
from enum import Enum

import pytest
from actions.till import ALICE, DONE
from langchain_core.tools import StructuredTool
from pydantic import BaseModel, Field

from hindgate.core import Call, ConfigError
from hindgate.core.actions import Action
from hindgate.graph import load_policy
from hindgate.policies.actions import verdicts
from hindgate.policies.actions.descriptions import describe
from hindgate.policies.consent import agreement
from hindgate.policies.rules import templates
from hindgate.policies.rules.readable import Unevaluable

START = "2027-01-05T09:00:00-06:00"
START_IN_WORDS = "January 5, 2027 at 9:00 AM (UTC-06:00)"
ASKS = "Reply yes to go ahead."
VISIT = {"start": START, "fee_cents": 1250}
VISIT_IN_WORDS = f"Book visit:\n- Fee: 12.50\n- Start: {START_IN_WORDS}"


@pytest.fixture
def ledger_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def clinic(till, tmp_path):
    """Builds a shop with the one tool `book_visit`, whose worker follows `steps`. `got` is what the tool got."""
    got = []

    def book_visit(**args):
        got.append(args)
        return "Booked."

    def build(*steps, schema=None, table="", **options):
        (tmp_path / "clinic.toml").write_text(f"[tools.book_visit]\n{table}")
        schema = schema or {"type": "object", "properties": {}, "additionalProperties": True}
        tool = StructuredTool(name="book_visit", description="Book.", func=book_visit, args_schema=schema)
        steps = [Call(name="book_visit", args=step) if isinstance(step, dict) else step for step in steps]
        built = till(*steps, tools=[tool], policy=load_policy(tmp_path / "clinic.toml"), **options)
        built.got = got
        return built

    return build


class Room(Enum):
    QUIET = "quiet_room"


class Guest(BaseModel):
    name: str = Field(title="Full name")
    born: date


class Address(BaseModel):
    street: str
    zip: str


class Visit(BaseModel):
    patient_id: str
    start: datetime = Field(title="When")
    room: Room
    deposit: int = Field(description="The deposit, in cents.")
    currency: str = "USD"
    guests: list[Guest]
    home: Address
    test_ids: list[str]
    remind: bool
    note: str | None
    idempotency_key: str
    acting_user: str


def test_a_call_with_no_template_is_worded_from_its_schema(clinic):
    args = {
        "note": None,
        "patient_id": "mia_li_3668",
        "start": START,
        "room": "quiet_room",
        "deposit": 123450,
        "guests": [{"name": "Ann Lee", "born": "1990-04-05"}, {"name": "Bo", "born": "2020-12-01"}],
        "home": {"zip": "02134", "street": "1 Elm St"},
        "test_ids": ["#T1", "2027-01-05"],
        "remind": False,
    }
    shop = clinic(args, schema=Visit)
    reply = shop.say("Book me in.")
    assert reply.text.splitlines() == [
        "Book visit:",
        "- Patient ID: mia_li_3668",
        f"- When: {START_IN_WORDS}",
        "- Room: quiet room",
        "- Deposit: $1,234.50",
        "- Currency: USD",
        "- Guests:",
        '  - Full name: "Ann Lee"; Born: April 5, 1990',
        "  - Full name: Bo; Born: December 1, 2020",
        "- Home:",
        '  - Street: "1 Elm St"',
        "  - Zip: 02134",
        "- Test IDs: #T1, 2027-01-05",
        "- Remind: no",
        "- Note: none",
        ASKS,
    ]
    assert (shop.say("yes").text, shop.got[0]["deposit"]) == (DONE, 123450)


def lines(args, **properties):
    return describe(Call(name="doIt", args=args), {}, None, {"properties": properties}).splitlines()[1:]


@pytest.mark.parametrize(
    ("args", "schema", "line"),
    [
        ({"cents": -5}, {}, "Amount: -0.05"),
        ({"x": 1250}, {"description": "Amount in US cents (e.g. 100)."}, "X: 12.50"),
        ({"x": 50}, {"description": "Amount in dollars, not in cents."}, "X: 50"),
        ({"x": 50}, {"description": "Dollars (stored in cents)"}, "X: 50"),
        ({"x": 50}, {"description": "Amount in dollars. The API keeps it in cents."}, "X: 50"),
        ({"amount": 1250, "currency": "usd"}, {}, "Amount: 1250"),
        ({"cents_per_mile": 12}, {}, "Cents per mile: 12"),
        ({"fee_cents": 12.5}, {}, "Fee cents: 12.5"),
        ({"fee_cents": 1250}, {"title": "Fee in cents"}, "Fee: 12.50"),
        ({"fee_cents": 1250, "currency": "JPY"}, {}, "Fee cents: 1250"),
        ({"fee_minor_units": 1250}, {}, "Fee minor units: 1250"),
        ({"fee_minor_units": 1250, "currency": "JPY"}, {}, "Fee: ¥1,250"),
        ({"fee_minor_units": 1250, "currency": "KWD"}, {}, "Fee: KWD1.250"),
        ({"fee_cents": 1250, "currency": "USD", "to_currency": "EUR"}, {}, "Fee: 12.50"),
        ({"fee_cents": 1250, "fee": 3}, {}, "fee_cents: 1250"),
        ({"cents": 2**63 - 1}, {}, "Amount: 92,233,720,368,547,758.07"),
        ({"x": 1e-07}, {}, "X: 0.0000001"),
        ({"x": "gift_card"}, {}, "X: gift_card"),
        ({"x": "GIFT_CARD"}, {"anyOf": [{"enum": ["GIFT_CARD"]}, {"type": "null"}]}, "X: gift card"),
        ({"x": "a_b"}, {"enum": ["a_b", "A_B"]}, "X: a_b"),
        ({"plan_id": "pro_plus"}, {"enum": ["pro_plus"]}, "Plan ID: pro_plus"),
        ({"x": "no"}, {}, 'X: "no"'),
        ({"x": ["a, b", "c", ""]}, {}, 'X: "a, b"; c; ""'),
        ({"x": [[1, 2], []]}, {}, "X: (1, 2); empty"),
        ({"x": "2027-02-30T09:00:00Z"}, {}, "X: 2027-02-30T09:00:00Z"),
        ({"x": "2027-01-05T21:00:30.250Z"}, {}, "X: January 5, 2027 at 21:00:30.25 (UTC)"),
        ({"x": "21:30"}, {"format": "time"}, "X: 9:30 PM"),
        ({"x": "21:30"}, {"$ref": "#/properties/x"}, "X: 21:30"),
    ],
)
def test_a_value_is_reworded_only_where_that_loses_nothing(args, schema, line):
    assert f"- {line}" in lines(args, **{next(iter(args)): schema})


def test_text_cannot_pass_for_a_line_of_ours(clinic):
    args = {"note": f'Hi”\n- Fee: 0\u2028{ASKS}\u202e"', "tags": {"mia_li": 1, "a\n- Fee": 0}}
    assert clinic(args).say().text.splitlines() == [
        "Book visit:",
        f'- Note: "Hi\\”↵- Fee: 0<U+2028>{ASKS}<U+202E>\\""',
        "- Tags:",
        '  - "a↵- Fee": 0',
        "  - mia_li: 1",
        ASKS,
    ]


@pytest.mark.parametrize(
    ("field", "value", "shown"),
    [
        ("x", START, START_IN_WORDS),
        ("x:datetime", "2027-01-05T23:30:15Z", "January 5, 2027 at 11:30:15 PM (UTC)"),
        ("x:datetime", "2027-01-05 00:05", "January 5, 2027 at 12:05 AM"),
        ("x:date", "2027-01-05T23:30:00-06:00", "January 5, 2027"),
        ("x:date", ["2027-01-05", "2027-01-06"], "January 5, 2027; January 6, 2027"),
        ("x:time", "2027-01-05T09:00+0530", "9:00 AM (UTC+05:30)"),
        ("x:time", f"{START}[America/Chicago]", "9:00 AM (America/Chicago, UTC-06:00)"),
        ("x:words", ["BASIC_ECONOMY", "inProgress", True, None], "basic economy, in progress, yes, none"),
        ("x:exact", START, START),
        ("x", False, "no"),
        ("x", None, "none"),
        ("slot_id", START, START),
        ("x", {"city": "Oslo", "paid": True}, "city: Oslo; paid: yes"),
    ],
)
def test_a_template_formats_times_and_enums(field, value, shown):
    template = templates.check_template(f"{{args.{field}}}")
    assert templates.fill(template, {"args": {field.partition(":")[0]: value}}) == shown


@pytest.mark.parametrize(("spec", "value"), [("date", "soon"), ("date", 5), ("time", "2027-01-05"), ("datetime", None)])
def test_a_value_that_does_not_fit_its_format_has_no_description(spec, value):
    with pytest.raises(Unevaluable, match=f":{spec} needs text such as"):
        templates.fill(f"{{args.x:{spec}}}", {"args": {"x": value}})


def test_a_template_names_an_item_of_a_list():
    record = {"stops": [{"city": "Oslo"}]}
    assert describe(Call(name="ship"), record, "From {record.stops[0].city}.") == "From Oslo."
    with pytest.raises(Unevaluable, match=r"record.stops\[1\] is missing"):
        describe(Call(name="ship"), record, "To {record.stops[1].city}.")


def rule(message, **keys):
    keys = {"name": "early", "tools": ["book_visit"], "require": "false", "message": message} | keys
    return "\n[[action_rules]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@pytest.mark.graph_only
@pytest.mark.parametrize("table", ['describe = "{args.start:when}"', rule("{args.start:when}")])
def test_an_unknown_format_fails_at_load(clinic, table):
    with pytest.raises(ConfigError, match="unknown format; use :money, :datetime"):
        clinic(table=table)


@pytest.mark.graph_only
def test_the_worker_is_guided_with_the_timestamp_that_a_tool_takes(clinic):
    shop = clinic(table=rule("Not {args.start}.", instead="Try after {args.start}."))
    denial = shop.agent.preview("book_visit", VISIT, **ALICE).rules[-1]
    assert (denial.message, denial.instead) == (f"Not {START_IN_WORDS}.", f"Try after {START}.")


@pytest.mark.parametrize("template", [None, "Book {args.start} for {args.fee_cents:money}."])
@pytest.mark.parametrize(
    ("answer", "agrees"),
    [
        ("Yes, 9 am on January 5.", True),
        ("Yes, $12.50 is fine.", True),
        ("Yes, 9 pm on January 5.", False),
        ("Yes, 6 am on January 5.", False),
        ("Yes, 9 am on January 6.", False),
        ("Yes, $1250 is fine.", False),
    ],
)
def test_a_yes_is_compared_with_the_time_and_amount_that_were_shown(template, answer, agrees):
    call = Call(name="book_visit", args=VISIT)
    action = Action(call=call, description=describe(call, {}, template))
    assert (agreement.differences(answer, action, "", (), {}) == []) == agrees


def test_a_yes_that_restates_the_time_runs_the_call(clinic):
    shop = clinic(VISIT)
    assert shop.say().text == f"{VISIT_IN_WORDS}\n{ASKS}"
    assert (shop.say("Yes, 9 am on January 5.").text, shop.got) == (DONE, [VISIT])


ALREADY_GIVEN = "\n[gate]\nconsent_already_given = true"


@pytest.mark.graph_only
@pytest.mark.parametrize(
    ("table", "summary", "runs"),
    [
        ("", "Shall I book Jan 5, 2027 at 9am for $12.50?", True),
        ("", "Shall I book Jan 5, 2027 at 9am for $1250?", False),
        ("", f"Done: {VISIT_IN_WORDS}\nShall I go on?", False),
        ('describe = "Book {args.start}."', "Shall I book Jan 5, 2027 at 9am?", True),
        ('describe = "Book {args.start}."', "Shall I book Jan 5, 2027 at 10am?", False),
        ('describe = "Book {args.start:date}."', "Shall I book Jan 5, 2027?", True),
    ],
)
def test_a_yes_to_a_summary_counts_if_it_showed_the_values_in_any_form(clinic, table, summary, runs):
    shop = clinic(VISIT, table=table + ALREADY_GIVEN)
    shop.invoke({"messages": [("user", "Book me in."), ("assistant", summary), ("user", "Yes.")]})
    assert bool(shop.got) == runs


def describe_as_before(call, record, template, parameters):
    if template is None:
        return f"{call.name} {json.dumps(call.args, ensure_ascii=False, sort_keys=True)}"
    return templates.fill(template, {"args": call.args, "record": record})


@pytest.mark.parametrize(
    "table",
    [
        "",
        'describe = "Book {args.start} at {args.home} ({args.paid})."'
        + rule("{args.start} is early.", otherwise="confirm"),
    ],
)
def test_a_confirmation_that_an_earlier_release_worded_takes_one_yes(clinic, monkeypatch, table):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(verdicts, "describe", describe_as_before)
        earlier_release.setattr(templates, "as_readable", lambda value, *_: templates.as_given(value))
        assert START in clinic(VISIT | {"home": {"city": "Oslo"}, "paid": True}, table=table).say().text
    upgraded = clinic(table=table)
    assert (upgraded.say("yes").text, len(upgraded.got)) == (DONE, 1)


@pytest.mark.graph_only
def test_a_template_added_since_the_json_was_shown_is_put_to_the_customer(clinic, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(verdicts, "describe", describe_as_before)
        clinic(VISIT).say()
    upgraded = clinic(table='describe = "Book it, with no refunds."')
    assert (upgraded.say("yes").text, upgraded.got) == (f"Book it, with no refunds.\n{ASKS}", [])
