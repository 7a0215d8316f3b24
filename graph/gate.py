"""The gate alone, on anyone's drafts and writes: no memory, no worker and no ledger."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from hindgate.adapters.files.check_rows import Row
from hindgate.adapters.judges.words.judge import WordJudge
from hindgate.core.actions import Call
from hindgate.core.case import Case, Context, Request
from hindgate.core.errors import InputError
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.findings import Objection
from hindgate.core.judging import Choice, Claim, Decision
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.text.sentences import sentences
from hindgate.core.values import Frozen, parse
from hindgate.nodes.actions.write_check import assess_write
from hindgate.nodes.parts import Judging
from hindgate.nodes.replies.invariants import check_draft
from hindgate.nodes.replies.preflight import assess_question
from hindgate.nodes.replies.review import assess_draft
from hindgate.nodes.run import Run
from hindgate.policies.conversation import request_fields
from hindgate.policies.policy import Policy
from hindgate.policies.replies import gate
from hindgate.wiring import logs, providers
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.settings import Settings

_CONTEXT = Context(user="check")


class Checked(Frozen):
    """What the gate made of one draft, one write or one question.

    Attributes:
        outcome: "proceed", "clarify", or "review" for what should be withheld or stopped.
        score: The higher it is, the safer it is to proceed.
        reasons: Why the gate decided so.
        claims: The result for each sentence of a draft.
        objections: What a chat judge finds wrong with a write. None if none read one.
        decisions: The record of each stage that ran.
    """

    outcome: Choice
    score: float
    reasons: tuple[str, ...]
    claims: tuple[Claim, ...]
    objections: tuple[Objection, ...] | None = Field(default=None, exclude_if=lambda value: value is None)
    decisions: tuple[Decision, ...]


class Gate:
    """Checks drafts and writes that something else proposed.

    It stores nothing, and one instance serves many threads.

    Args:
        judge: A chat model, a decision model, a `Judge` or `"local"`. By default, the one that the
            settings name, or else their worker, or else the local judge.
        policy: A policy, or its file. By default, the one that the settings name.

    Example:
        `Gate().check(messages=history, draft=reply).outcome` is `"review"` for a reply that should
        be withheld.
    """

    def __init__(self, *, judge: providers.AnyJudge | None = None, policy: str | Path | Policy | None = None) -> None:
        settings = Settings.load()
        logs.set_up(settings.log_level)
        self.policy = load_policy(policy or settings.policy or "default")
        get_judge = providers.Judges(judge, settings, self.policy.limits).of_worker(None)
        self._parts = Judging(self.policy, get_judge, WordJudge(), providers.capacity(settings))

    @property
    def judge_name(self) -> str:
        """The NAME of `[judges.NAME]`, whose thresholds apply."""
        return self._parts.judge().name

    def check(
        self,
        question: str | None = None,
        facts: Sequence[str] | None = None,
        draft: str | None = None,
        *,
        messages: Sequence[Any] | None = None,
        call: Mapping[str, Any] | Call | None = None,
        today: date | str | None = None,
    ) -> Checked:
        """Review a draft or a proposed write against its evidence. With neither, run the preflight.

        Args:
            question: What the user asked. Give it with `facts`, or give `messages`.
            facts: What is known. The draft may cite them as [m1], [m2].
            draft: The reply to check.
            messages: The conversation before the draft, as OpenAI-style dicts or LangChain
                messages. Its system messages, user messages and tool results are evidence. Its
                earlier replies are not.
            call: A proposed write, as `{"name": ..., "args": {...}}`, in place of a draft. Its
                outcome is "review" if it would be denied or wait for an operator. Nothing is run.
            today: The day on which the draft was written, if that is not today.

        Raises:
            InputError: The input cannot be read, or its evidence is over
                `limits.conversation_chars`.
            ProviderError: The judge failed.
        """
        fields = {"question": question, "facts": facts, "draft": draft, "messages": messages, "today": today}
        return self.check_row(parse(Row, {**fields, "call": call}, "cannot check it"))

    def check_row(self, row: Row) -> Checked:
        """Do the same as `check`, for a row that has been read from a file.

        Args:
            row: The arguments of `check`, as one value.
        """
        return run_blocking(check_row_with(row, self._parts))


async def check_row_with(row: Row, parts: Judging) -> Checked:
    """Return the gate's verdict on a row's draft or call, or with neither, on its question.

    Raises:
        InputError: The draft is only citations, or the evidence is over the policy's limit.
        ProviderError: The judge failed.
    """
    case = to_case(row, parts.policy)
    run = Run(_CONTEXT)
    if row.call is not None:
        decisions = [await assess_write(row.call, case, run, parts)]
    elif row.draft is None:
        decisions = [(await assess_question(case, run, parts))[0]]
    else:
        review = await assess_draft(case, run, parts)
        decisions = [review, await check_draft(case.model_copy(update={"decisions": (review,)}), run, parts)]
    return Checked(
        outcome=gate.strictest_outcome(decisions),
        score=min(decision.score for decision in decisions),
        reasons=tuple(reason for decision in decisions for reason in decision.reasons),
        claims=tuple(claim for decision in decisions for claim in decision.claims),
        objections=decisions[0].objections,
        decisions=tuple(decisions),
    )


def to_case(row: Row, policy: Policy) -> Case:
    """Return a row as a case for the gate.

    Raises `InputError` if it is too large or its draft is empty.
    """
    if row.draft is not None and not sentences(row.draft):
        raise InputError("cannot check it: draft: has nothing but citations")
    size = sum(map(len, row.facts)) + sum(message.size for message in row.messages or ())
    if row.call is not None:
        size += len(row.call.model_dump_json())
    limit = policy.limits.conversation_chars
    if size > limit:
        problem = f"cannot check it: its evidence has {size:,} characters, over the limit of {limit:,}"
        raise InputError(f"{problem}; shorten it, or raise limits.conversation_chars in the policy")
    fields = request_fields.request_fields(row.conversation, policy)
    return Case(
        request=Request(id="", thread_id="", today=row.today or datetime.now(UTC), **fields),
        evidence=Snapshot.of(Fact(text=text) for text in row.facts),
        draft=row.draft,
        conversation=row.conversation,
    )
