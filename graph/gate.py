"""The gate alone, on anyone's drafts: no memory, no worker and no ledger."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ConfigDict, Field

from hindgate.adapters.worker import ChatWorker
from hindgate.core.case import Case, Context, Request
from hindgate.core.errors import InputError
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.judging import Choice, Claim, Decision
from hindgate.core.text import sentences
from hindgate.core.values import Frozen, Words, parse
from hindgate.graph import logs, providers
from hindgate.graph.policy_file import load_policy
from hindgate.graph.settings import Settings
from hindgate.nodes.parts import Judging, Run
from hindgate.nodes.preflight import assess_question
from hindgate.nodes.review import assess_draft
from hindgate.policies import gate, invariants, precedence
from hindgate.policies.policy import Policy

_CONTEXT = Context(user="check")


class Row(Frozen):
    """One thing to check. Files may carry more columns, such as labels, which no model sees."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    question: Words = Field(max_length=100_000)
    facts: tuple[str, ...]
    draft: Words | None = Field(default=None, max_length=100_000)


class Checked(Frozen):
    """A higher `score` is safer to proceed. `claims` has the result for each sentence of a draft."""

    outcome: Choice
    score: float
    reasons: tuple[str, ...]
    claims: tuple[Claim, ...]
    decisions: tuple[Decision, ...]


class Gate:
    def __init__(self, *, judge: providers.AnyJudge | None = None, policy: str | Path | Policy | None = None) -> None:
        settings = Settings.load()
        logs.set_up(settings.log_level)
        self.policy = rules = load_policy(policy or settings.policy or "default")

        def worker() -> ChatWorker:  # a chat judge may borrow the worker's model
            return providers.worker(None, settings, rules.limits)()

        self._parts = Judging(policy=rules, judge=providers.judge(judge, settings, rules.limits, worker))

    @property
    def judge_name(self) -> str:
        """The NAME of `[judges.NAME]`, whose thresholds apply."""
        return self._parts.judge().name

    def check(self, question: str, facts: Sequence[str], draft: str | None = None) -> Checked:
        """Review a draft against facts, which it may cite as [m1], [m2]. With no draft, the preflight."""
        row = parse(Row, {"question": question, "facts": facts, "draft": draft}, "cannot check it")
        if row.draft is not None and not sentences(row.draft):
            raise InputError("cannot check it: draft: has nothing but citations")
        case = Case(
            request=Request(id="", thread_id="", message=row.question),
            evidence=Snapshot.of(Fact(text=text) for text in row.facts),
            draft=row.draft,
        )
        run = Run(_CONTEXT, _CONTEXT.scope)
        if row.draft is None:
            decisions = [assess_question(case, run, self._parts)[0]]
        else:
            exact = invariants.check(case, precedence.evidence(case), run.scope, self._parts.policy)
            decisions = [assess_draft(case, run, self._parts), exact]
        return Checked(
            outcome=gate.together(decisions),
            score=min(decision.score for decision in decisions),
            reasons=tuple(reason for decision in decisions for reason in decision.reasons),
            claims=tuple(claim for decision in decisions for claim in decision.claims),
            decisions=tuple(decisions),
        )
