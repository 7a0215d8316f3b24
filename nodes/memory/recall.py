"""The `recall` node, which reads memory once into the snapshot that every later node sees."""

from datetime import datetime

from hindgate.core.case import Case, Request
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.memory import learning
from hindgate.nodes.memory.reader import Reader
from hindgate.nodes.memory.walk import walk_from, wide_from
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.conversation import focus
from hindgate.policies.memory import snapshot, walk


async def recall(case: Case, run: Run, parts: Parts) -> Changes:
    """Forget what the message asks to, and then set the case's evidence to a snapshot of memory.

    Changes nothing if memory is off and the caller has no recall function of their own.
    """
    if not (case.request.memory or parts.recall):
        return {}
    changes: Changes = {}
    if await learning.forget_as_asked(case.request, run, parts):
        changes["request"] = case.request.model_copy(update={"forgot": True})
        await sql(parts.ledger.drop_prompt_logs, run.scope)
    changes["evidence"] = await take_snapshot(case.request, run, parts)
    return changes


async def take_snapshot(
    request: Request,
    run: Run,
    parts: Parts,
    walking: bool | None = None,
    as_of: datetime | None = None,
    limit: int | None = None,
) -> Snapshot:
    """Return a request's facts: the relevant ones, standing constraints, and their successors.

    If the caller has a recall function of their own, its facts are used instead.

    Args:
        walking: Whether to follow the links between facts. None leaves that to the policy.
        as_of: Read memory as it was then.
        limit: The most facts to keep, not counting successors.
    """
    if custom_recall := parts.recall:
        facts = await parts.call("memory", run, lambda: custom_recall(request.message, run.context))
        custom = Snapshot.of(snapshot.known_by(facts, as_of)[:limit])
        return custom if request.memory else custom.model_copy(update={"status": "off"})

    limits = parts.policy.recall
    reader = await Reader.of(run, parts, as_of)
    query = snapshot.query(request.message, request.dialogue, limits.earlier_turns)
    search_results = await reader.search(query)
    if search_results is None:
        return Snapshot.of([], "no_bank")
    relevant = await _choose_relevant(search_results, request, reader, walking, limit)
    relevant = snapshot.without_copies(relevant)

    constraints = await reader.standing_constraints()
    constraints += filter(snapshot.is_untagged_constraint, search_results)
    new_constraints = snapshot.without_copies([*relevant, *constraints])[len(relevant) :]
    room = limits.standing if limit is None else min(limits.standing, limit - len(relevant))
    added, omitted = snapshot.choose_constraints(new_constraints, search_results, room)

    facts = await reader.with_successors(snapshot.distinct(relevant + added))
    return Snapshot.of(facts, omitted=omitted)


async def _choose_relevant(
    search_results: list[Fact], request: Request, reader: Reader, walking: bool | None, limit: int | None
) -> list[Fact]:
    """Return up to `limit` relevant facts, by the walk, wide recall or search alone.

    `walking` forces the walk on or off. With None, the policy and the judge decide.
    """
    run = reader.run
    parts = reader.parts
    policy = parts.policy
    method: walk.Method = "search"
    if search_results and request.judge and walking is not False:
        judge = await run.provider(parts.judge)
        method = walk.choose_method(policy, judge.name, bool(walking), request.message, search_results)

    if method == "walk":
        facts = await walk_from(search_results, reader.neighbours, focus.with_recent_dialogue(request), run, parts)
    elif method == "wide":
        facts = await wide_from(search_results, reader.neighbours, policy)
    else:
        return snapshot.distinct(search_results[: limit or policy.recall.facts])
    return snapshot.distinct(facts)[:limit]
