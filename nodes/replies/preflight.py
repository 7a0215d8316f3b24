"""The `preflight` node: ask the judge whether the worker should try, and which memories disagree."""

from hindgate.core.case import Case
from hindgate.core.evidence import Ruling
from hindgate.core.judging import Decision
from hindgate.nodes import audit_log
from hindgate.nodes.judge import consult
from hindgate.nodes.node import Changes, with_changes
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.replies import streaming
from hindgate.nodes.replies.worker import give_head_start
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.conversation import focus
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import gate


async def preflight(case: Case, run: Run, parts: Parts) -> Changes:
    """Add the decision on the customer's question to the case and the audit log. With no judge, do nothing.

    A streamed draft is begun meanwhile, if nothing that the judge says could change the worker's prompt.
    """
    if not case.request.judge:
        return {}
    if streaming.is_wanted(run, parts) and gate.asks_only_whether_answerable(case, parts.policy):
        await give_head_start(case, run, parts)
    reaches_worker = False
    try:
        decision, rulings = await assess_question(case, run, parts)
        changes: Changes = {"decisions": (*case.decisions, decision), "rulings": tuple(rulings)}
        decided = with_changes(case, changes)
        next_node = routes.after_preflight(decided)
        await audit_log.add_gate_decision(decided, next_node, run, parts)
        reaches_worker = next_node == "worker"
    finally:
        if run.head_start and not reaches_worker:
            run.head_start.stop()
            run.head_start = None
    return changes


async def assess_question(case: Case, run: Run, parts: Judging) -> tuple[Decision, list[Ruling]]:
    """Return the decision on whether to draft an answer, and a ruling on each pair of memories that disagree."""
    evidence = focus.trim_evidence(case.request.message, precedence.gather_evidence(case))
    judge = await run.provider(parts.judge)
    thresholds = parts.policy.thresholds(judge.name)
    questions = gate.preflight_questions(case, evidence, parts.policy)
    consultation = await consult("preflight", questions, focus.with_recent_dialogue(case.request), evidence, run, parts)
    decision, rulings = gate.preflight(case, evidence, consultation.answers, parts.policy, thresholds)
    return consultation.added_to(decision), rulings
