"""Read memory once, into the snapshot that every later node sees."""

from datetime import datetime

from hindgate.core.case import Case, Request
from hindgate.core.evidence import Snapshot
from hindgate.nodes.shared.reading import Reader
from hindgate.nodes.shared.run import Changes, Parts, Run
from hindgate.nodes.shared.walking import walk_from
from hindgate.policies.answers import focus
from hindgate.policies.memory import snapshot, walk

_MOST_STANDING = 500


async def recall(case: Case, run: Run, parts: Parts) -> Changes:
    reads = case.request.memory or parts.recall
    return {"evidence": await take_snapshot(case.request, run, parts)} if reads else {}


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
    reader = Reader(await run.provider(parts.memory), run, parts, as_of)
    ranked = await reader.search(snapshot.query(request.message, request.dialogue, policy.recall.earlier_turns))
    if ranked is None:
        return Snapshot.of([], "no_bank")
    may_walk = ranked and request.judge and walking is not False
    if may_walk and walk.applies(policy, (await run.provider(parts.judge)).name, walking):
        best = snapshot.distinct(await walk_from(ranked, reader.neighbours, focus.lately(request), run, parts))[:limit]
    else:
        best = snapshot.distinct(ranked[: limit or policy.recall.facts])
    keys = {fact.key for fact in best}
    others = [fact for fact in await reader.tagged([snapshot.STANDING], _MOST_STANDING) if fact.key not in keys]
    room = policy.recall.standing if limit is None else min(policy.recall.standing, limit - len(best))
    standing, omitted = snapshot.standing(others, ranked, room)
    return Snapshot.of(await reader.with_successors(snapshot.distinct(best + standing)), omitted=omitted)
