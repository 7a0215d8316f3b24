"""The tables and keys of a policy file, with every check that can be made when it is loaded."""

import functools
import operator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from hindgate.core.case import Request
from hindgate.core.sensitive import Sensitive
from hindgate.core.values import Frozen, Json, Name, Probability, Words, digest
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.replies.confidential import names
from hindgate.policies.rules import by_language, dry_run, expressions, syntax, templates
from hindgate.policies.wording.sentences import Wording


def _validate_syntax(expression: str) -> str:
    """Return a CEL expression unchanged, or raise ValueError if it cannot be parsed."""
    syntax.parse(expression)
    return expression


def _validate_result_expression(expression: str) -> str:
    """Return a tool's `succeeded` or `failed` expression, or raise ValueError if it is unusable.

    It must be CEL that can be evaluated, and that names no variable but `result` and `args`.
    """
    tree = syntax.parse(expression)
    if problem := syntax.unknown_name(tree, ("result", "args")):
        raise ValueError(f"it uses {problem}")
    if problem := dry_run.unusable_part(tree):
        raise ValueError(f"can never be evaluated: {problem}")
    return expression


Mode = Literal["enforce", "monitor"]


class Rule(Frozen):
    """What draft rules and action rules share: a CEL expression that must be true.

    Attributes:
        variables: The names that the expression may use.
        require: The expression.
        message: What the worker is told when the rule fails.
        mode: With `monitor`, a failure is recorded and stops nothing.
    """

    variables: ClassVar[tuple[str, ...]]

    name: Name
    require: Annotated[str, AfterValidator(_validate_syntax)]
    message: Words
    mode: Mode = "enforce"

    @model_validator(mode="after")
    def _validate_expression(self) -> Self:
        """Return the rule, or raise ValueError if it has an unknown name or cannot be evaluated."""
        tree = syntax.parse(self.require)
        if problem := syntax.unknown_name(tree, self.variables):
            raise ValueError(f"rule {self.name!r} uses {problem}")
        if problem := dry_run.unusable_part(tree):
            raise ValueError(f"rule {self.name!r} can never be evaluated: {problem}")
        return self

    def reads(self, variable: str) -> bool:
        """Return whether the rule uses this variable. A macro's own variable does not count."""
        return variable in syntax.parse(self.require).reads

    def holds(self, variables: Json) -> bool:
        """Return whether the rule's expression is true of these variables.

        Raises `Unevaluable`, with the cause, when it gives neither true nor false.
        """
        return expressions.holds(self.require, variables)


class DraftRule(Rule):
    """One of the `[[draft_rules]]`: a condition that every draft must meet.

    Attributes:
        ask: A question for the judge, in place of `require`. Its answer must be yes.
    """

    variables = ("draft", "message", "user", "project", "agent", "citations", "facts", "actions")

    require: Annotated[str, AfterValidator(_validate_syntax)] = "true"
    ask: Words | None = Field(default=None, exclude_if=lambda ask: ask is None)

    @model_validator(mode="after")
    def _validate_require_or_ask(self) -> Self:
        """Return the rule, or raise ValueError unless it has either `require` or `ask`."""
        if "require" not in self.model_fields_set and not self.ask:
            raise ValueError(f"rule {self.name!r} needs `require`, or `ask`")
        if self.ask and self.require != "true":
            raise ValueError(f"rule {self.name!r} has `ask`, so it takes no `require`; write two rules")
        return self


class ActionRule(Rule, by_language.Translated):
    """One of the `[[action_rules]]`: a condition that every call of its `tools` must meet.

    Attributes:
        ask: A question for the judge, in place of `require`. Its answer must be yes.
        otherwise: The verdict when the rule fails.
        ownership: Whether it checks whose record this is. Such a rule cannot be relaxed.
        instead: Guidance for the worker when the rule denies a call.
    """

    variables = ("tool", "args", "record", "user", "project", "now", "actions")

    require: Annotated[str, AfterValidator(_validate_syntax)] = "true"
    ask: Words | None = None
    tools: tuple[str, ...] = Field(min_length=1)
    otherwise: Literal["deny", "review", "confirm"] = "deny"
    ownership: bool = False
    instead: Words | None = None

    @model_validator(mode="after")
    def _validate_formats(self) -> Self:
        """Return the rule, or raise ValueError if a field in its texts has an unknown format."""
        for text in (self.message, self.instead, self.ask):
            templates.check_message(text or "")
        return self

    @model_validator(mode="after")
    def _validate_require_or_ask(self) -> Self:
        """Return the rule, or raise ValueError unless it has `require`, or else `ask` alone."""
        if "require" not in self.model_fields_set and not self.ask:
            raise ValueError(f"rule {self.name!r} needs `require`, or `ask`")
        if self.ask and (self.require != "true" or self.ownership):
            raise ValueError(f"rule {self.name!r} has `ask`, so it takes no `require` or `ownership`; write two rules")
        return self

    @model_validator(mode="after")
    def _validate_ownership_is_enforced(self) -> Self:
        """Return the rule, or raise ValueError if it checks ownership and is only monitored."""
        if self.mode == "monitor" and self.checks_ownership:
            raise ValueError(f"{self.name!r} checks ownership, which cannot be only monitored")
        return self

    @property
    def checks_ownership(self) -> bool:
        """Return whether the rule is marked as `ownership`, or reads `user` or `project`."""
        return self.ownership or self.reads("user") or self.reads("project")


class ToolPolicy(by_language.Translated):
    """A `[tools.NAME]` table, which allows one tool to be called.

    Attributes:
        may_receive: The kinds of sensitive value that its arguments may hold.
        approval: Who must agree to a call: nobody, the customer or an operator. With None, a read
            or a hand-over is allowed, and the customer must confirm any other write.
        hands_over: Whether all that the tool does is pass the conversation to a person.
        record: The read whose result is a call's record. With None, the user's loader gives that.
        errors_change_nothing: Whether an error from the tool shows that the call had no effect.
        succeeded: A CEL expression over `result` and `args` that is true if the call did its work.
        failed: The same, for a call that did not.
        describe: The template of the words that a person approves, such as "Refund {args.id}".
        worker_chooses: The arguments whose ids and amounts need no source in the evidence.
    """

    may_receive: tuple[Sensitive, ...] = ()
    read_only: bool = False
    approval: Literal["allow", "confirm", "review"] | None = None
    hands_over: bool = Field(default=False, exclude_if=lambda hands_over: not hands_over)
    record: RecordTable | None = Field(default=None, exclude_if=lambda record: record is None)
    errors_change_nothing: bool = False
    succeeded: Annotated[str, AfterValidator(_validate_result_expression)] | None = None
    failed: Annotated[str, AfterValidator(_validate_result_expression)] | None = None
    describe: Annotated[str, AfterValidator(templates.check_template)] | None = None
    worker_chooses: tuple[Words, ...] = Field(default=(), exclude_if=lambda names: not names)

    @model_validator(mode="after")
    def _validate_hand_over_is_a_write(self) -> Self:
        """Return the table, or raise ValueError if it has both `hands_over` and `read_only`."""
        if self.hands_over and self.read_only:
            raise ValueError("a hand-over changes something, so it cannot be `read_only`; remove one of the two keys")
        return self

    @property
    def needed_approval(self) -> Literal["allow", "confirm", "review"]:
        """Return who must agree to a call if no rule or judge objects: `approval`, or its default."""
        return self.approval or ("allow" if self.read_only or self.hands_over else "confirm")

    @property
    def write(self) -> bool | None:
        """Return whether the tool changes things. Only stand-ins that replay a log give None."""
        return not self.read_only


class Thresholds(Frozen):
    """A `[judges.NAME]` table: the thresholds on one judge's scale, and how recall uses that judge.

    Attributes:
        preflight: The confidence that the preflight needs for its choice to count.
        review: The score that a draft's weakest claim needs.
        unchecked: The chance from which a sentence counts as only talk or advice.
        conflict: The chance from which two memories disagree, or one replaces the other.
        requested: The chance needed that the user asked for a call, or that a rule's `ask` holds.
        consent: The chance needed that a message agrees to a proposal.
        lasts: The chance needed that a sentence is worth keeping, or asks to forget.
        walk: Whether recall follows the links between facts, and asks the judge about each.
        wide: Whether recall otherwise takes many facts and their neighbours, with no judge.
        lead: The score above which the walk follows a fact's links.
        keep: The score above which the walk keeps a fact.
        enough: The chance that the answer is in hand at which the walk stops.
    """

    preflight: Probability
    review: Probability
    unchecked: Probability = 0.7
    conflict: Probability
    requested: Probability
    consent: Probability = 0.7
    lasts: Probability = 0.5
    walk: bool
    wide: bool = False
    lead: Probability
    keep: Probability
    enough: Probability


class Gate(Frozen):
    """The `[gate]` table: how replies are judged.

    Attributes:
        questions: `claims` reviews each sentence, and `three_way` asks one question for each stage.
        unsure_preflight: Where a request goes when the preflight is below its threshold.
        judge_mode: With `monitor`, what the judge would stop is recorded and goes ahead.
        revisions: How many times a rejected draft goes back to the worker.
        consent_already_given: Whether a yes to the worker's own summary counts as a confirmation.
        judge_reads_writes: Whether a chat judge reads the worker's writes against the instructions.
        stream: Whether a reply is sent in pieces while it is written, each after its check.
        drop_sentences: Whether an unsupported sentence is left out, where the reply stands without it.
    """

    questions: Literal["claims", "three_way"]
    unsure_preflight: Literal["proceed", "review"]
    judge_mode: Mode
    revisions: int = Field(ge=0, le=3)
    consent_already_given: bool = True
    # These are left out at their defaults, so that a policy which does not set them keeps its `version`.
    judge_reads_writes: bool = Field(default=True, exclude_if=bool)
    stream: bool = Field(default=False, exclude_if=operator.not_)
    drop_sentences: bool = Field(default=False, exclude_if=operator.not_)

    @model_validator(mode="after")
    def _validate_needs_claims(self) -> Self:
        """Return the table, or raise ValueError if it asks for sentences where the judge gives one verdict."""
        if self.questions != "claims" and (self.stream or self.drop_sentences):
            raise ValueError('stream and drop_sentences need questions = "claims"')
        return self


class SensitiveData(Frozen):
    """The `[sensitive]` table: the values, such as card numbers, that no draft or call may hold."""

    kinds: tuple[Sensitive, ...]
    mode: Mode


class Confidential(Frozen):
    """The `[confidential]` table: the fields of results and records that no customer is told."""

    fields: tuple[Annotated[Name, AfterValidator(names.check_name)], ...]
    mode: Mode = "enforce"


class History(Frozen):
    """The `[history]` table: when recent denials of a tool send its allowed calls to an operator.

    Attributes:
        denials: How many denials within `hours` it takes. 0 turns this off.
        across_scopes: Whether the denials of every user count, and not only this one's.
    """

    denials: int = Field(ge=0, le=100)
    hours: PositiveFloat
    across_scopes: bool


class Memory(Frozen):
    """The `[memory]` table.

    Attributes:
        learn: Whether a customer's lasting words are kept.
        knowledge: The names of the sets of shared knowledge that are searched too.
    """

    learn: bool = False
    knowledge: tuple[Name, ...] = Field(default=(), max_length=8)


class Recall(Frozen):
    """The `[recall]` table: how much of memory a request gets.

    Attributes:
        facts: How many of the best-ranked facts.
        standing: How many constraints are added to those, whatever their rank.
        earlier_turns: How many turns of dialogue are added to the search query.
    """

    facts: PositiveInt
    standing: NonNegativeInt
    earlier_turns: NonNegativeInt


class Walk(Frozen):
    """The `[walk]` table: the limits on following links between facts during recall.

    Attributes:
        start: How many search results are judged at the first level.
        depth: The most hops.
        leaders: The most facts whose links are followed from one level.
        breadth: The most facts that are judged at one hop.
        commonest_name: A name that is in more facts than this is not followed.
        facts: The most facts that are kept.
        wide_facts: The same, for a wide recall, which asks no judge.
        facts_a_hop: How many places among the kept facts are reserved for each hop.
        chars: The most characters that are kept, or judged at one hop.
        seconds: The time after which no new level starts.
    """

    start: PositiveInt
    depth: int = Field(ge=0, le=5)
    leaders: PositiveInt
    breadth: PositiveInt
    commonest_name: int = Field(ge=2, le=500)
    facts: PositiveInt
    wide_facts: PositiveInt = 32
    facts_a_hop: NonNegativeInt
    chars: PositiveInt
    seconds: PositiveFloat


class Limits(Frozen):
    """The `[limits]` table: sizes and deadlines.

    Attributes:
        dialogue_turns: How many earlier messages a thread keeps.
        conversation_chars: How many characters a thread keeps.
        tool_calls: The most calls in one request.
        thread_wait_seconds: The longest wait for a busy thread, or for another write.
        confirm_minutes: How long a customer's confirmation stays open.
        review_hours: How long an operator's review stays open.
    """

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
    """An `[agents.NAME]` table: the worker's instructions in one role."""

    instructions: Words


class Policy(Frozen):
    """The rules, thresholds, limits and wording of a graph. Get one from `load_policy`.

    Each field is a table of the policy file. `policies/default.toml` has the defaults, and
    docs/policy.md the meanings.
    """

    format: Literal[1]
    name: Name
    gate: Gate
    sensitive: SensitiveData
    confidential: Confidential | None = Field(default=None, exclude_if=lambda table: table is None)
    history: History
    memory: Memory = Memory()
    recall: Recall
    walk: Walk
    limits: Limits
    wording: Wording
    judges: dict[str, Thresholds]
    agents: dict[str, Role]
    draft_rules: tuple[DraftRule, ...] = ()
    tools: dict[str, ToolPolicy] = {}
    action_rules: tuple[ActionRule, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _fill_in_judge_defaults(cls, data: Json) -> Json:
        """Return a policy's raw data with each judge's table filled up from `[judges.default]`."""
        judges = data.get("judges")
        if not isinstance(judges, dict) or not all(isinstance(table, dict) for table in judges.values()):
            return data  # validation of the fields will say what is wrong
        defaults = judges.get("default", {})
        return {**data, "judges": {name: defaults | table for name, table in judges.items()}}

    @model_validator(mode="before")
    @classmethod
    def _split_templates_by_language(cls, data: Json) -> Json:
        """Return a policy's raw data with one text for each `describe` and `message`, and its translations."""
        return by_language.split_all(data)

    @model_validator(mode="after")
    def _validate_tools_of_rules(self) -> Self:
        """Return the policy, or raise ValueError if an action rule names a tool with no table."""
        for rule in self.action_rules:
            for name in set(rule.tools) - set(self.tools):
                raise ValueError(f"rule {rule.name!r} names the tool {name!r}; add a [tools.{name}] table")
        return self

    @model_validator(mode="after")
    def _validate_templates_tell_no_secret(self) -> Self:
        """Return the policy, or raise ValueError if a template shows a confidential field."""
        templates_by_place = [(f"tools.{name}.describe", tool.describe) for name, tool in self.tools.items()]
        for rule in self.action_rules:
            templates_by_place.append((f"the `message` of rule {rule.name!r}", rule.message))
            templates_by_place.append((f"the `instead` of rule {rule.name!r}", rule.instead))
        for place, template in templates_by_place:
            if name := names.find_name_in_template(str(template), self.withheld_fields):
                fix = "take it out there, or out of confidential.fields"
                raise ValueError(f"{place} shows the confidential field {name!r}, and can reach a customer; {fix}")
        return self

    @property
    def withheld_fields(self) -> tuple[str, ...]:
        """Return the confidential fields, or none if they are only monitored."""
        if self.confidential is None or self.confidential.mode == "monitor":
            return ()
        return self.confidential.fields

    @model_validator(mode="after")
    def _validate_reads_of_records(self) -> Self:
        """Return the policy, or raise ValueError if a `record` names a tool that is not a read."""
        for name, tool in self.tools.items():
            read = tool.record.tool if tool.record else None
            if read and not (read in self.tools and self.tools[read].read_only):
                fix = f"name a read, or if {read} changes nothing, put `read_only = true` under [tools.{read}]"
                raise ValueError(f"the `record` of [tools.{name}] names {read!r}, which is not a read; {fix}")
        return self

    @functools.cached_property
    def version(self) -> str:
        """Return "NAME@DIGEST", with a digest of the policy's content, as the audit log has it."""
        return f"{self.name}@{digest(self.model_dump())[:12]}"

    @property
    def writes(self) -> bool:
        """Return whether any of the policy's tools changes things."""
        return any(tool.write for tool in self.tools.values())

    @property
    def writes_unasked(self) -> bool:
        """Return whether a message can lead to a write with no confirmation or review first."""
        has_unapproved_write = any(tool.write and tool.needed_approval == "allow" for tool in self.tools.values())
        return has_unapproved_write or (self.writes and self.gate.consent_already_given)

    def wording_for(self, request: Request) -> Wording:
        """Return our fixed sentences in the language of the request's customer."""
        return self.wording.in_language(request.language)

    def rules_for(self, tool: str) -> list[ActionRule]:
        """Return the action rules that name this tool."""
        return [rule for rule in self.action_rules if tool in rule.tools]

    def thresholds(self, judge: str) -> Thresholds:
        """Return the thresholds for the judge of this name, or the defaults if it has no table."""
        return self.judges.get(judge, self.judges["default"])
