"""The shape of a policy file. Whatever can be checked at load is checked here."""

import functools
import string
from typing import Annotated, Any, Literal, Self

import cel
from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from hindgate.core.sensitive import Sensitive
from hindgate.core.values import Frozen, Json, Name, Probability, Words, digest


@functools.cache
def _program(expression: str) -> Any:
    return cel.compile(expression)


def _compiles(expression: str) -> str:
    try:
        _program(expression)
    except ValueError as error:
        raise ValueError(f"is not valid CEL: {str(error).splitlines()[0]}") from None
    return expression


def _is_template(template: str) -> str:
    for _, field, spec, _ in string.Formatter().parse(template):
        if field is not None and (field.split(".")[0] not in ("args", "record") or spec not in ("", "money")):
            raise ValueError(f"{{{field}}} must be {{args.NAME}} or {{record.NAME}}, with an optional :money")
    return template


Mode = Literal["enforce", "monitor"]


class Rule(Frozen):
    """A CEL expression that must be true."""

    name: Name
    require: Annotated[str, AfterValidator(_compiles)]
    message: Words
    mode: Mode = "enforce"

    def holds(self, variables: Any) -> bool | None:
        """None when the rule is broken: it raised, or gave something other than true or false."""
        try:
            result = _program(self.require).execute(variables)
        except Exception:
            return None
        return result if isinstance(result, bool) else None


class ActionRule(Rule):
    tools: tuple[str, ...] = Field(min_length=1)
    otherwise: Literal["deny", "review", "confirm"] = "deny"
    ownership: bool = False

    @model_validator(mode="after")
    def _ownership_is_never_relaxed(self) -> Self:
        about_the_user = {"user", "project"} & set(_program(self.require).variables())
        if self.mode == "monitor" and (self.ownership or about_the_user):
            raise ValueError(f"{self.name!r} checks ownership, which cannot be only monitored")
        return self


class ToolPolicy(Frozen):
    may_receive: tuple[Sensitive, ...] = ()
    read_only: bool = False
    approval: Literal["allow", "confirm", "review"] | None = None
    describe: Annotated[str, AfterValidator(_is_template)] | None = None

    @property
    def write(self) -> bool | None:
        """Whether the tool changes things. No policy file gives None: that is for the stand-ins that replay a log."""
        return not self.read_only


class Thresholds(Frozen):
    preflight: Probability
    review: Probability
    unchecked: Probability = 0.7
    conflict: Probability
    requested: Probability
    walk: bool
    lead: Probability
    keep: Probability
    enough: Probability


class Gate(Frozen):
    questions: Literal["claims", "three_way"]
    unsure_preflight: Literal["proceed", "review"]
    judge_mode: Mode
    revisions: int = Field(ge=0, le=3)


class SensitiveData(Frozen):
    kinds: tuple[Sensitive, ...]
    mode: Mode


class History(Frozen):
    denials: int = Field(ge=0, le=100)
    hours: PositiveFloat
    across_scopes: bool


class Recall(Frozen):
    facts: PositiveInt
    standing: NonNegativeInt
    earlier_turns: NonNegativeInt


class Walk(Frozen):
    start: PositiveInt
    depth: int = Field(ge=0, le=5)
    leaders: PositiveInt
    breadth: PositiveInt
    commonest_name: int = Field(ge=2, le=500)
    facts: PositiveInt
    facts_a_hop: NonNegativeInt
    chars: PositiveInt
    seconds: PositiveFloat


class Limits(Frozen):
    message_chars: PositiveInt
    dialogue_turns: NonNegativeInt
    conversation_chars: PositiveInt = 200_000
    tool_calls: PositiveInt
    tool_result_chars: PositiveInt
    memory_seconds: PositiveFloat
    judge_seconds: PositiveFloat
    worker_seconds: PositiveFloat
    tool_seconds: PositiveFloat
    request_seconds: PositiveFloat
    thread_wait_seconds: float = Field(ge=0)
    confirm_minutes: PositiveFloat
    review_hours: PositiveFloat


class Role(Frozen):
    instructions: Words


class Wording(Frozen):
    """What the customer is told when there is no draft to release, and how a released one is marked."""

    clarify: Words
    review: Words
    confirm: Words
    approval: Words
    rejected: Words
    general_knowledge: Words
    citation_marks: bool = True


class Policy(Frozen):
    format: Literal[1]
    name: Name
    gate: Gate
    sensitive: SensitiveData
    history: History
    recall: Recall
    walk: Walk
    limits: Limits
    wording: Wording
    judges: dict[str, Thresholds]
    agents: dict[str, Role]
    draft_rules: tuple[Rule, ...] = ()
    tools: dict[str, ToolPolicy] = {}
    action_rules: tuple[ActionRule, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _judges_inherit_the_default(cls, data: Json) -> Json:
        judges = data.get("judges")
        if isinstance(judges, dict) and all(isinstance(table, dict) for table in judges.values()):
            return {**data, "judges": {name: judges.get("default", {}) | own for name, own in judges.items()}}
        return data

    @model_validator(mode="after")
    def _rules_name_known_tools(self) -> Self:
        for rule in self.action_rules:
            for name in set(rule.tools) - set(self.tools):
                raise ValueError(f"rule {rule.name!r} names the tool {name!r}; add a [tools.{name}] table")
        return self

    @functools.cached_property
    def version(self) -> str:
        return f"{self.name}@{digest(self.model_dump())[:12]}"

    def thresholds(self, judge: str) -> Thresholds:
        return self.judges.get(judge, self.judges["default"])
