"""Loading the banks, asking each question every way, and the summary."""

import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median

from hindgate.core import Assessment, Context, InputError, Inquiry, Judge, NotFoundError, ProviderError
from hindgate.core.case import Request
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals import stats
from hindgate.evals.benchmarks.recall import sets
from hindgate.evals.benchmarks.recall.methods import METHODS
from hindgate.evals.runner import Row, RunFolder, Summary, fingerprint, progress
from hindgate.graph.upkeep import editions, remember
from hindgate.nodes.memory.reader import Reader
from hindgate.nodes.run import Run
from hindgate.policies.policy import Memory, Policy
from hindgate.wiring.parts import Wiring, wire

_LOADED_AT_ONCE = 100


class _CountingJudge:
    """A judge that passes each inquiry to another, and counts the calls."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.name = judge.name
        self.calls = 0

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
) -> Summary:
    """Ask each question by each method, and return how much of its evidence each one found.

    Args:
        data: A LoCoMo or MTRAG folder. Without it, chains of facts are generated.
        distractors: How many other facts the generated chains are hidden among.
        limit: Sample this many questions of each group.
        keep: Leave the banks in place, so that a later run reuses them.
        shared: A number of generated facts that every question also searches, as shared knowledge.
    """
    stats.require_extra()
    if unknown_methods := set(methods) - METHODS.keys():
        raise InputError(f"there is no method {unknown_methods.pop()!r}; choose from {', '.join(METHODS)}")
    banks = sets.read(data) if data else [sets.chains(distractors)]
    parts = parts or wire()
    if shared:
        parts = _with_knowledge(shared, parts)
    chosen_ids = _sample_ids([query for bank in banks for query in bank.queries], limit)
    identity = {"data": fingerprint([bank.notes for bank in banks]), "limit": limit, "methods": list(methods)}
    folder = RunFolder(output, "recall", **identity, policy=parts.policy.version)
    for bank in banks:
        context = Context(user="eval-recall", project=fingerprint(bank.notes))
        queries = {query.id: query for query in bank.queries if query.id in chosen_ids}
        if folder.unfinished(queries):
            _store_missing_notes(bank, context, parts)
        measure = partial(_try_methods, methods=methods, bank=bank, context=context, parts=parts)
        folder.run_steps(queries, measure, label="recall")
        if not keep:
            parts.memory().forget(context.scope)
    if shared and not keep:
        editions.forget(parts.policy.memory.knowledge[0], parts)
    facts = sum(len(bank.notes) for bank in banks)
    return folder.finish({"facts": facts, **_summarise(list(folder.rows.values()), methods)})


def _summarise(rows: Sequence[Row], methods: Sequence[str]) -> Summary:
    """Return each method's figures by group of questions. `failed` names any that never worked."""
    groups = {}
    for group in sorted({row["group"] for row in rows}):
        results = [row["methods"] for row in rows if row["group"] == group]
        groups[group] = {name: _method_figures([result[name] for result in results]) for name in methods}
    broken_methods = [name for name in methods if all("error" in row["methods"][name] for row in rows)]
    failed = None
    if broken_methods:
        failed = f"{', '.join(broken_methods)} never gave a result; rows.jsonl has the errors"
    return {"groups": groups, "failed": failed}


def _with_knowledge(facts: int, parts: Wiring) -> Wiring:
    """Return the parts with a policy that also searches shared knowledge of `facts` facts.

    Those facts are generated and stored, unless an earlier run kept them.
    """
    name = f"eval-recall-{facts}"
    try:
        editions.shelf(name, parts)
    except NotFoundError:
        notes = []
        for note in sets.chains(facts).notes:
            notes.append(note.model_copy(update={"document_id": f"shared-{note.document_id}"}))
        editions.store(name, notes[:facts], parts, None, add=False)
    tables = {table: getattr(parts.policy, table) for table in Policy.model_fields}
    return replace(parts, policy=Policy(**tables | {"memory": Memory(knowledge=(name,))}))


def _sample_ids(queries: Sequence[sets.Query], limit: int | None) -> set[str]:
    """Return the ids of at most `limit` questions of each group, the same ones every time."""
    groups: dict[str, list[str]] = defaultdict(list)
    for query in queries:
        groups[query.group].append(query.id)
    chosen_ids: set[str] = set()
    for ids in groups.values():
        count = min(len(ids), limit or len(ids))
        chosen_ids.update(random.Random(0).sample(ids, count))
    return chosen_ids


def _store_missing_notes(bank: sets.Bank, context: Context, parts: Wiring) -> None:
    """Store those of the bank's notes that the context's scope does not hold yet."""
    memory = parts.memory()
    stored_ids = {fact.document_id for fact in memory.listing(context.scope, ["eval"])}
    notes = [note.model_copy(update={"tags": ("eval",)}) for note in bank.notes if note.document_id not in stored_ids]
    for start in progress(range(0, len(notes), _LOADED_AT_ONCE), "loading, in hundreds"):
        batch = notes[start : start + _LOADED_AT_ONCE]
        remember.remember(memory, context.scope, batch, parts.clock())


def _try_methods(query: sets.Query, methods: Sequence[str], bank: sets.Bank, context: Context, parts: Wiring) -> Row:
    """Return a question's group, and its result by each of the methods."""
    results = {name: _try_method(name, query, bank, context, parts) for name in METHODS if name in methods}
    return {"group": query.group, "methods": results}


def _try_method(method: str, query: sets.Query, bank: sets.Bank, context: Context, parts: Wiring) -> Row:
    """Recall facts for a question by one method, and return what it found and what that cost.

    `found` is the share of the gold evidence that the facts cover. If a provider fails, there are
    no facts, and the result has an `error`. Every method but "wide" is cut to `walk.facts` facts.
    """
    judge = _CountingJudge(parts.judge())
    policy = parts.policy
    dialogue = query.history[max(0, len(query.history) - policy.limits.dialogue_turns) :]
    request = Request(id="", thread_id="", message=query.text, dialogue=dialogue)
    error = {}
    started = time.perf_counter()
    try:
        reader = run_blocking(Reader.of(Run(context), parts))
        facts = run_blocking(METHODS[method](request, reader, replace(parts, judge=lambda: judge)))
        if method != "wide":
            facts = facts[: policy.walk.facts]
    except ProviderError as failure:
        facts = []
        error = {"error": str(failure)}
    gold_by_fact = [query.gold.intersection(bank.covers.get(fact.document_id, ())) for fact in facts]
    return {
        "found": len(frozenset().union(*gold_by_fact)) / len(query.gold),
        "injected": len(facts),
        "irrelevant": sum(not gold for gold in gold_by_fact),
        "judge_calls": judge.calls,
        "ms": round((time.perf_counter() - started) * 1000),
        "documents": [fact.document_id for fact in facts],
        **error,
    }


def _method_figures(results: Sequence[Row]) -> Row:
    """Return one method's averages over its results, with an interval on the evidence found."""
    return {
        "questions": len(results),
        "evidence_found": stats.bootstrap(results, id, lambda sample: fmean(result["found"] for result in sample)),
        **{
            name: round(fmean(result[name] for result in results), 2)
            for name in ("injected", "irrelevant", "judge_calls")
        },
        "median_ms": median(result["ms"] for result in results),
        "errors": sum("error" in result for result in results),
    }
