"""Loading the banks, asking each question every way, and the summary."""

import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from hindgate.core import Assessment, Context, InputError, Inquiry, Judge, NotFoundError, ProviderError
from hindgate.core.case import Request
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals import stats
from hindgate.evals.benchmarks.recall import sets
from hindgate.evals.benchmarks.recall.methods import METHODS
from hindgate.evals.runner import Row, RunFolder, fingerprint, progress
from hindgate.graph.upkeep import editions, remember
from hindgate.nodes.memory.reader import Reader
from hindgate.nodes.run import Run
from hindgate.policies.policy import Memory, Policy
from hindgate.wiring.parts import Wiring, wire

_LOADED_AT_ONCE = 100


class _Counted:
    def __init__(self, judge: Judge) -> None:
        self._judge, self.name, self.calls = judge, judge.name, 0

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        self.calls += 1
        return self._judge.assess(inquiry)


def run(
    data: Path | None,
    output: Path,
    *,
    distractors: int = 1000,
    limit: int | None = None,
    methods: Sequence[str] = tuple(METHODS),
    keep: bool = False,
    shared: int = 0,
    parts: Wiring | None = None,
) -> dict[str, Any]:
    """`limit` samples each group of questions. `keep` leaves the banks, which a later run then reuses.

    `shared` is a number of generated facts, which every question also searches, as shared knowledge.
    """
    stats.require_extra()
    if unknown := set(methods) - METHODS.keys():
        raise InputError(f"there is no method {unknown.pop()!r}; choose from {', '.join(METHODS)}")
    banks = sets.read(data) if data else [sets.chains(distractors)]
    parts = parts or wire()
    parts = _with_knowledge(shared, parts) if shared else parts
    chosen = _sample([query for bank in banks for query in bank.queries], limit)
    identity = {"data": fingerprint([bank.notes for bank in banks]), "limit": limit, "methods": list(methods)}
    folder = RunFolder(output, "recall", **identity, policy=parts.policy.version)
    for bank in banks:
        context = Context(user="eval-recall", project=fingerprint(bank.notes))
        queries = {query.id: query for query in bank.queries if query.id in chosen}
        if folder.unfinished(queries):
            _load(bank, context, parts)
        measure = partial(_try_each, methods=methods, bank=bank, context=context, parts=parts)
        folder.run_steps(queries, measure, label="recall")
        if not keep:
            parts.memory().forget(context.scope)
    if shared and not keep:
        editions.forget(parts.policy.memory.knowledge[0], parts)
    rows = list(folder.rows.values())
    groups = {
        group: {name: _summary([row["methods"][name] for row in rows if row["group"] == group]) for name in methods}
        for group in sorted({row["group"] for row in rows})
    }
    never = [name for name in methods if all("error" in row["methods"][name] for row in rows)]
    failed = f"{', '.join(never)} never gave a result; rows.jsonl has the errors" if never else None
    return folder.finish({"facts": sum(len(bank.notes) for bank in banks), "groups": groups, "failed": failed})


def _with_knowledge(facts: int, parts: Wiring) -> Wiring:
    name = f"eval-recall-{facts}"
    try:
        editions.shelf(name, parts)
    except NotFoundError:
        notes = [n.model_copy(update={"document_id": f"shared-{n.document_id}"}) for n in sets.chains(facts).notes]
        editions.store(name, notes[:facts], parts, None, add=False)
    tables = {table: getattr(parts.policy, table) for table in Policy.model_fields}
    return replace(parts, policy=Policy(**tables | {"memory": Memory(knowledge=(name,))}))


def _sample(queries: Sequence[sets.Query], limit: int | None) -> set[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for query in queries:
        groups[query.group].append(query.id)
    return {id for ids in groups.values() for id in random.Random(0).sample(ids, min(len(ids), limit or len(ids)))}


def _load(bank: sets.Bank, context: Context, parts: Wiring) -> None:
    memory = parts.memory()
    there = {fact.document_id for fact in memory.listing(context.scope, ["eval"])}
    notes = [note.model_copy(update={"tags": ("eval",)}) for note in bank.notes if note.document_id not in there]
    for start in progress(range(0, len(notes), _LOADED_AT_ONCE), "loading, in hundreds"):
        remember.remember(memory, context.scope, notes[start : start + _LOADED_AT_ONCE], parts.clock())


def _try_each(query: sets.Query, methods: Sequence[str], bank: sets.Bank, context: Context, parts: Wiring) -> Row:
    """Return a question's group, and its result by each of the methods."""
    results = {name: _try(name, query, bank, context, parts) for name in METHODS if name in methods}
    return {"group": query.group, "methods": results}


def _try(method: str, query: sets.Query, bank: sets.Bank, context: Context, parts: Wiring) -> dict[str, Any]:
    judge, policy = _Counted(parts.judge()), parts.policy
    dialogue = query.history[max(0, len(query.history) - policy.limits.dialogue_turns) :]
    request = Request(id="", thread_id="", message=query.text, dialogue=dialogue)
    started, error = time.perf_counter(), {}
    try:
        reader = run_blocking(Reader.of(Run(context), parts))
        facts = run_blocking(METHODS[method](request, reader, replace(parts, judge=lambda: judge)))
        facts = facts if method == "wide" else facts[: policy.walk.facts]
    except ProviderError as failure:
        facts, error = [], {"error": str(failure)}
    covered = [query.gold.intersection(bank.covers.get(fact.document_id, ())) for fact in facts]
    return {
        "found": len(frozenset().union(*covered)) / len(query.gold),
        "injected": len(facts),
        "irrelevant": sum(not each for each in covered),
        "judge_calls": judge.calls,
        "ms": round((time.perf_counter() - started) * 1000),
        "documents": [fact.document_id for fact in facts],
        **error,
    }


def _summary(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "questions": len(results),
        "evidence_found": stats.bootstrap(results, id, lambda some: fmean(each["found"] for each in some)),
        **{name: round(fmean(each[name] for each in results), 2) for name in ("injected", "irrelevant", "judge_calls")},
        "median_ms": median(each["ms"] for each in results),
        "errors": sum("error" in each for each in results),
    }
