"""Having a chat judge read a proposed write against the instructions, in one call."""

import time
from dataclasses import replace

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.judging import Answer, Question
from hindgate.core.protocols import WriteReader
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.judge import Consultation
from hindgate.nodes.parts import Judging
from hindgate.nodes.run import Run
from hindgate.policies.actions import objections, verdicts
from hindgate.policies.replies.judge_answers import Answers


async def read_write(
    questions: dict[str, Question], action: Action, case: Case, run: Run, parts: Judging
) -> tuple[Action, Consultation] | None:
    """Return a write with the results of the judge's objections and answers, and what the judge said.

    Return None, with no call made, unless the judge can read writes, the policy lets it, and the
    worker proposed this one. `questions` are keyed by the name of their rule.

    Raises:
        ProviderError: The judge failed.
    """
    policy = parts.policy
    is_workers_write = "requested" in questions
    if not is_workers_write or not policy.gate.judge_reads_writes:
        return None
    judge = await run.provider(parts.judge)
    if not isinstance(judge, WriteReader):
        return None

    proposal = objections.build_proposal(action, list(questions.values()), case, policy)
    started = time.perf_counter()
    report = await parts.call("judge", run, lambda: judge.read_write(proposal))
    chances = dict(zip(questions, report.answers, strict=True))
    answers = Answers([Answer(question=questions[rule], answer=chance) for rule, chance in chances.items()])
    consultation = Consultation(answers, judge.name).with_call(report, started)

    verified = await in_pool("compute", lambda: objections.verify(report.objections, proposal))
    threshold = policy.thresholds(judge.name).requested
    action = verdicts.judged(action, chances, threshold, policy)
    action = verdicts.tighten(action, *objections.decide(verified, action.call, case, threshold, policy))
    return action, replace(consultation, objections=verified)
