import cProfile
import dataclasses
import enum
import json
import uuid
from collections import deque
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from types import MappingProxyType

import cel
import pydantic
import pytest
from actions.till import ALICE, RULES, TIP
from structlog.testing import capture_logs

from hindgate.core import Action, ConfigError, RuleResult, Scope
from hindgate.graph import load_policy
from hindgate.policies.actions import verdicts
from hindgate.policies.rules import expressions
from hindgate.policies.rules.readable import Unevaluable

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def rules(tmp_path):
    def load(require="true", describe=None, table="action_rules", **keys):
        keys = {"name": "odd", "require": require, "message": "No."} | keys
        keys |= {"tools": ["tip"]} if table == "action_rules" else {}
        lines = [f"tools.tip.describe = {json.dumps(describe)}"] if describe else []
        lines += [f"[[{table}]]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
        (tmp_path / "odd.toml").write_text("\n".join(lines))
        return load_policy(tmp_path / "odd.toml", base=RULES)

    return load


@pytest.fixture
def examine(rules):
    def run(require="true", record=(), earlier=(), **keys):
        record = {"owner": "alice", **dict(record)}
        return verdicts.examine(TIP, record, Scope(**ALICE), NOW, rules(require, **keys), earlier)

    return run


def test_the_developer_is_told_the_cause_and_the_customer_no_values(till, rules):
    shop = till(policy=rules('record.cabin == "economy"'))
    with capture_logs() as logs:
        action = shop.agent.preview("tip", TIP.args, **ALICE)
    error = "record.cabin is missing; record has: bills, cents, name, owner, version"
    assert (action.rules[-1].error, action.reasons) == (error, (f"odd: could not be evaluated: {error}",))
    assert logs == [
        {"event": "rule_not_evaluated", "log_level": "warning", "tool": "tip", "rule": "odd", "error": error}
    ]
    reply = shop.agent.act("tip", TIP.args, **ALICE)
    assert (reply.text, shop.paid) == ("Denied: The rule could not be evaluated: record.cabin is missing. (odd)", [])


@pytest.mark.parametrize(
    ("require", "cause"),
    [
        ("record.text > 1", "record.text > 1 compares text with a number"),
        ("record.n", "record.n gave a number, not true or false"),
        ("record.text * 2 > 1", "cannot apply * to text and a number"),
        ("timestamp(record.text) < now", "with its offset"),
        ("int(record.text) > 1", "int(record.text) cannot use"),
        ("record.cards[record.text] > 1", "record.cards[record.text] is missing"),
        ("record.cards.visa > 1", "record.cards has: 1 unlisted"),
        ("record.legs.all(leg, leg.price > 1)", "leg.price is missing; leg has: fare"),
        ("record.legs[record.n].fare > 1", "is outside the list"),
        ("record.none.x > 1", "record.none is null"),
        ("1.0 / (record.n - record.n) > 1", "divides by zero"),
        ("record.n * 9223372036854775807 > 1", "too large"),
        ("double(record.nan) != 1", "not a number"),
        ("max(record.legs.filter(leg, false)) > 1", "empty list"),
        ("sum([record.text]) > 1", "was given text"),
        ("string(record.n) >= '100.00'", "double()"),
        ("max(['9', string(record.n)]) == '9'", "double()"),
    ],
)
def test_each_cause_is_named_without_a_value(examine, require, cause):
    record = {"text": "SECRET", "n": 4711, "cards": {"SECRET_4711": 1}, "legs": [{"fare": 4711}], "none": None}
    action = examine(require, record | {"nan": "NaN"})
    said = action.result + action.rules[-1].error
    assert action.verdict == "deny" and cause in action.rules[-1].error
    assert "SECRET" not in said and "4711" not in said


@pytest.mark.graph_only
def test_a_description_and_a_draft_rule_name_their_cause(till, rules, examine):
    assert "record.seat is missing; record has: owner" in examine(describe="{record.seat.row}").reasons[0]
    assert "record.owner is text" in examine(describe="{record.owner:money}").result
    shop = till(policy=rules("int(draft) > 1", table="draft_rules"))
    with capture_logs() as logs:
        shop.say()
    [claim] = [claim for each in shop.state.values["decisions"] for claim in each.claims if claim.problem]
    assert claim.problem == "RULE_ERROR:odd" and "int(draft) cannot use" in claim.detail
    assert "odd" in [log.get("rule") for log in logs]


@pytest.mark.parametrize(
    ("require", "advice"),
    [
        ("len(args) > 1", "size(x)"),
        ("user.lower() == 'a'", "(?i)"),
        ("user.startswith('a')", "x.startsWith("),
        ("contains(user, 'a')", "x.contains("),
        ("[1].sum() > 1", "sum(x)"),
        ("recrod.a > 1", "did you mean record?"),
        ("[1].all(x, x > 0) && x > 0", "unknown variable x"),
        ("draft == ''", "unknown variable draft"),
        ("args.a == True", "did you mean true?"),
    ],
)
def test_unknown_names_are_refused_at_load(rules, require, advice):
    with pytest.raises(ConfigError, match="rule 'odd' uses") as raised:
        rules(require)
    assert advice in str(raised.value)


@pytest.mark.parametrize(
    "require",
    [
        "7 / 2 == 3 && -7 / 2 == -3 && -7 % 2 == -1 && 1 + 2 * 3 - 4 - 1 == 2 && (1 + 2) * 3 == 9 && - -1 == 1",
        "0x1F == 31 && 1e3 == 1000 && .5 == 0.5 && 1u + 1u == 2u && -9223372036854775808 < 0 && 2-1 == 1",
        "50 == 50.0 && 50.0 in [50] && [50] == [50.0] && true != 1 && !(1 in [true]) && 'one' != 1 && null == null",
        "'a' + \"b\" == '''ab''' && r'\\d' == '\\\\d' && b'a' + b'b' == bytes('ab') && '//' != '\\'' // note",
        '"""a"b""" == \'a"b\' && "" == \'\' && [1,] + [2] == [1, 2] && {"a": 1,}["a"] == 1 && "a" in {"a": null}',
        "(record.no || true) && !(record.no && false) && (true ? true : record.no) && !has(record.no)",
        "[1, 2].all(x, [3].exists(y, y > x)) && [1, 2].exists_one(x, x > 1) && [1].existsOne(int, int == 1)",
        "[1, 2].map(x, x > 1, x * 2) == [4] && {'a': 1}.filter(k, true) == ['a'] && [[1]].all(x, x.all(x, x == 1))",
        "[[1], [2]].map(x, x.map(y, y + x[0])) == [[2], [4]] && [[1], [2]].map(x, 1 in x) == [true, false]",
        "type(1) == int && type(1u) == uint && type(1.0) == double && type([]) == list && type({}) == map",
        "type('') == string && type(null) == null_type && type(int) == type && type(true) == bool && dyn(1) == 1",
        "type(b'') == bytes && type(optional.none()) == optional_type && optional.of({'a': 1}).a.value() == 1",
        "optional.ofNonZeroValue(0).or(optional.of(2)).orValue(3) == 2 && !optional.none().hasValue()",
        "now - duration('24h') < now && now - timestamp('2029-12-31T00:00:00Z') == duration('24h')",
        "now.getFullYear() + now.getMonth() + now.getDate() + now.getDayOfYear() + now.getDayOfMonth() == 2031",
        "now.getDayOfWeek() + now.getHours() + now.getMinutes() + now.getSeconds() + now.getMilliseconds() == 2",
        "'ab'.contains('a') && 'ab'.startsWith('a') && 'ab'.endsWith('b') && 'ab'.matches('^a') && 'ab'.size() == 2",
        "int('2') == uint(2) && double('2.5') == 2.5 && string(2) == '2' && '2030-01-01' < '2030-02-01'",
    ],
)
def test_what_the_cel_library_holds_true_is_true(examine, require):
    assert cel.evaluate(require, {"record": {}, "now": NOW}) is True
    assert examine(require).reasons == ()


@pytest.mark.parametrize(
    "require",
    [
        "50 * 100 == 5000 && 50.5 * 100 == 5050 && size([1, 2]) * 2.5 == 5 && 10.5 - args.cents == -89.5",
        "0.1 + 0.2 <= 0.3 && 19.99 * 100 == 1999 && 7 / 2.0 == 3.5 && 5.3 % 5 == 0.3 && type(2 * 1.0) == double",
        "sum([]) == 0 && sum([0.1, 0.2, 1]) == 1.3 && sum([3, 4]) / 2 == 3",
        "min([2, 1.5]) == 1.5 && max(1, 2.5, 2) == 2.5 && max([now, now - duration('1h')]) == now",
    ],
)
def test_numbers_mix_and_are_exact(examine, require):
    assert examine(require).reasons == ()


def test_a_long_list_costs_work_in_proportion():
    rule = "xs.all(x, x in xs && x * 1.5 <= sum(xs) && size(xs) > 0)"

    def function_calls(length):
        with cProfile.Profile() as profile:
            assert expressions.holds(rule, {"xs": list(range(length))})
        return sum(entry.callcount for entry in profile.getstats())

    assert function_calls(1000) < 12 * function_calls(100)
    variables = {"xs": list(range(20_000))}
    assert expressions.holds(rule, variables)
    with pytest.raises(Unevaluable):
        expressions.holds("xs.all(x, x)", variables)


Cabin = enum.Enum("Cabin", {"LOW": "economy"})
Tier = enum.IntEnum("Tier", {"GOLD": 3})
Leg = dataclasses.make_dataclass("Leg", ["fare", ("pin", str, dataclasses.field(default="SECRET", repr=False))])
Seat = pydantic.create_model("Seat", row=(int, 4))
LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("value", "require"),
    [
        (Decimal("9.00"), "record.x < 100 && record.x / 2 == 4.5"),
        (Cabin.LOW, "record.x == 'economy'"),
        (Tier.GOLD, "record.x == 3"),
        (uuid.UUID(int=0), "record.x.startsWith('00000000-')"),
        (date(2030, 1, 1), "timestamp(record.x) == now"),
        (timedelta(days=1, milliseconds=500), "duration(record.x) == duration('24h500ms')"),
        (({2, 1}, deque([3])), "record.x == [[1, 2], [3]]"),
        (MappingProxyType({Cabin.LOW: 1, 2: 3}), "record.x == {'economy': 1, '2': 3}"),
        (Leg(Decimal("1.10")), "record.x.fare == 1.1 && record.x != null"),
        (Seat(), "record.x == {'row': 4}"),
    ],
)
def test_values_are_read_faithfully_and_replay_alike(examine, value, require):
    action = examine(require, {"x": value})
    stored = json.dumps(action.record, allow_nan=False)
    assert action.reasons == examine(require, json.loads(stored)).reasons == ()
    assert "SECRET" not in stored


@pytest.mark.parametrize(
    "value", [float("nan"), Decimal("Inf"), Decimal(1) / 3, 2**64, b"a", object(), "\0", "\ud800", {(1, 2): 3}]
)
def test_a_value_with_no_reading_denies_only_what_reads_it(examine, value):
    record = {"x": value, "xs": [value], "loop": LOOP}
    stored = json.loads(examine(record=record).model_dump_json())["record"]
    assert "\\u0000" not in json.dumps(stored, allow_nan=False)
    for each in (record, stored):
        assert examine("size(record.xs) == 1", each).verdict == "allow"
        assert "record.x is" in examine(record=each, describe="{record.x}").result
        for require in (
            "record.x != 1",
            "!has(record.x)",
            "has(record.x.text)",
            "'x' in record",
            "!(1 in record.xs)",
            "record.xs != [1]",
            "record.xs.all(x, true)",
            "record.x == 1 || true",
        ):
            result = examine(require, each).result
            assert "which rules cannot read" in result and "record" in result


def test_a_loaders_own_types_pass_through_the_graph(till, rules):
    record = {"owner": "alice", "has": Decimal("9.00"), "needs": Decimal("100.00"), "photo": b"\0", "version": b"7"}
    shop = till(policy=rules("record.has >= record.needs", message="Only {record.has}."), records=lambda *_: record)
    assert shop.agent.act("tip", TIP.args, **ALICE).text == "Denied: Only 9.00. (odd)"
    record["has"] = Decimal("100")
    assert shop.agent.act("tip", TIP.args, **ALICE).text == "Paid 100."
    assert shop.rows[0]["version"] == "b'7'"


def test_messages_and_guidance_hold_values(examine):
    record = {"fare": 12.5, "exact": Decimal("9.00")}
    action = examine(
        "false", record, message="{args.cents:money} of {record.fare:.2f}.", instead="Offer {record.fare}."
    )
    assert (action.result, action.rules[-1].instead) == ("Denied: 1.00 of 12.50. (odd)", "Offer 12.5.")
    assert examine(record=record, describe="{record.exact} {{x}}").description == "9.00 {x}"


@pytest.mark.parametrize("message", ["a {", "a }", "a {x} {}", "{{args.cents}}", "{record.no}", "{record.owner:money}"])
def test_other_braces_print_as_they_are(examine, message):
    assert examine("false", message=message).result == f"Denied: {message} (odd)"


def test_rules_read_earlier_actions(examine, rules):
    once = "!actions.exists(a, a.tool == tool && a.status == 'executed')"
    earlier = [{"tool": "tip", "args": {}, "status": "executed", "result": "Paid."}]
    assert (examine(once).verdict, examine(once, earlier=earlier).verdict) == ("allow", "deny")
    assert rules(once).action_rules[-1].reads("actions")
    assert not rules("[1].all(actions, actions > 0)").action_rules[-1].reads("actions")
    with pytest.raises(ConfigError, match="ownership"):
        rules("[1].all(x, user != '')", mode="monitor")


def test_stored_results_load():
    assert Action(call=TIP, rules=[{"rule": "r", "verdict": "deny"}]).rules == (RuleResult(rule="r", verdict="deny"),)
