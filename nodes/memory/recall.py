"""Read memory once, into the snapshot that every later node sees."""

from datetime import datetime

from hindgate.core.case import Case, Request
from hindgate.core.evidence import Snapshot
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
    if not (case.request.memory or parts.recall):
        return {}
    changes: Changes = {}
    if await learning.forget_as_asked(case.request, run, parts):
        changes["request"] = case.request.model_copy(update={"forgot": True})
        await sql(parts.ledger.drop_prompt_logs, run.scope)
    return changes | {"evidence": await take_snapshot(case.request, run, parts)}


async def take_snapshot(
    request: Request,
    run: Run,
    parts: Parts,
    walking: bool | None = None,
    as_of: datetime | None = None,
    limit: int | None = None,
) -> Snapshot:
    policy = parts.policy
    if own := parts.recall:
        facts = await parts.call("memory", run, lambda: own(request.message, run.context))
        taken = Snapshot.of(snapshot.known(facts, as_of)[:limit])
        return taken if request.memory else taken.model_copy(update={"status": "off"})
    reader = await Reader.of(run, parts, as_of)
    ranked = await reader.search(snapshot.query(request.message, request.dialogue, policy.recall.earlier_turns))
    if ranked is None:
        return Snapshot.of([], "no_bank")
    method: walk.Method = "search"
    if ranked and request.judge and walking is not False:
        method = walk.method(policy, (await run.provider(parts.judge)).name, bool(walking), request.message, ranked)
    if method == "walk":
        best = snapshot.distinct(await walk_from(ranked, reader.neighbours, focus.lately(request), run, parts))[:limit]
    elif method == "wide":
        best = snapshot.distinct(await wide_from(ranked, reader.neighbours, policy))[:limit]
    else:
        best = snapshot.distinct(ranked[: limit or policy.recall.facts])
    best, binding = snapshot.once(best), [*await reader.standing(), *filter(snapshot.binds, ranked)]
    others = snapshot.once([*best, *binding])[len(best) :]
    room = policy.recall.standing if limit is None else min(policy.recall.standing, limit - len(best))
    standing, omitted = snapshot.standing(others, ranked, room)
    return Snapshot.of(await reader.with_successors(snapshot.distinct(best + standing)), omitted=omitted)
