"""Checks any reviewer's findings in code, which can fail a sentence but never pass one."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding, Findings
from hindgate.core.judging import Claim, ClaimKind
from hindgate.core.roles import BINDING, Role
from hindgate.core.text import quotations
from hindgate.core.text.json_records import name_as_words
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import QUESTION_MARKS, terms
from hindgate.policies.evidence import authorship
from hindgate.policies.replies import action_reports
from hindgate.policies.replies.draft import Draft
from hindgate.policies.values import values

_MAX_QUOTED_CHARS = 300
_ROLES_NEEDING_CURRENT_SOURCES: tuple[Role, ...] = ("record", "rule", "commitment", "background")


class _Fault(NamedTuple):
    """What is wrong with a sentence: a reason code, and the words that the worker is told."""

    problem: str
    detail: str


def verify_findings(draft: Draft, findings: Findings) -> list[Claim]:
    """Return a claim for each sentence of the draft: its role, score, citations and any problem.

    A broken promise about memory counts first, then a wrong value, then the reviewer's finding.
    """
    past = frozenset(position for position, finding in enumerate(findings.sentences) if finding.past)
    figures = draft.figures(findings.workings, past)
    claims = []
    for position, (unit, finding) in enumerate(zip(units(draft.text), findings.sentences, strict=True)):
        if failed_claim := find_broken_promise(draft, position, findings.remembered):
            claims.append(failed_claim)
        elif mismatches := figures.failing_values(position, finding.role):
            detail = mismatches[0].detail
            if finding.reason and _reviewer_objects(finding, draft):
                detail += f"; {_objection_text(finding, draft.raw_evidence)}"
            claims.append(_failed_claim(unit.text, finding.role, _Fault(mismatches[0].problem, detail)))
        else:
            claims.append(verify_sentence(draft, unit.text, finding))
    return claims


def verify_sentence(draft: Draft, sentence: str, finding: Finding) -> Claim:
    """Return the claim for one sentence, from the reviewer's finding and a check of its sources.

    The claim has a problem if the reviewer objects, or if its sources prove nothing or are out of
    date. Otherwise it cites them. The sentence's values are not checked here.
    """
    if finding.problem and _reviewer_objects(finding, draft):
        objection = _Fault(finding.problem, _objection_text(finding, draft.raw_evidence))
        return _failed_claim(sentence, finding.role, objection, finding.score)
    sources = [item for id in dict.fromkeys(finding.sources) for item in draft.evidence if item.id == id]
    if fault := _check_authority(draft, sentence, finding, sources):
        return _failed_claim(sentence, finding.role, fault)
    if fault := _check_sources_are_current(sentence, finding, sources):
        return _failed_claim(sentence, finding.role, fault)
    return Claim(
        text=sentence,
        kind=_claim_kind(finding.role, sentence),
        role=finding.role,
        score=finding.score,
        citations=tuple(dict.fromkeys(map(_citation_id, sources))),
    )


def find_broken_promise(draft: Draft, position: int, remembered: float) -> Claim | None:
    """Return a failed claim if the sentence at this position falsely claims to remember or forget.

    None means that it makes no such promise, or that memory keeps it.

    Args:
        remembered: The judge's chance that memory will keep what the customer has just said.
    """
    if position not in draft.memory_promises or draft.request is None:
        return None
    if draft.memory_promises[position].kind == "forget":
        is_kept = draft.request.forgot
        detail = "nothing was removed from memory"
    elif draft.request.learns:
        is_kept = remembered >= draft.thresholds.lasts
        detail = "that is not kept in memory"
    else:
        is_kept = False
        detail = "nothing is kept after this conversation, so do not say that it will be"
    if is_kept:
        return None
    sentence = units(draft.text)[position].text
    return _failed_claim(sentence, "action", _Fault("ACTION_NOT_RUN", detail))


def quote(item: Evidence, excerpt: str | None = None) -> str:
    """Return an item, or an excerpt of it, as an objection quotes it: `[m1] says "It is blue."`."""
    text = textwrap.shorten(excerpt or item.text, _MAX_QUOTED_CHARS)
    return f'[{_citation_id(item)}] says "{text}"'


def _citation_id(item: Evidence) -> str:
    """Return the id by which the worker knows an item, such as "o1" for "o1.customer"."""
    return item.id.removesuffix(authorship.CUSTOMERS_PART)


def _claim_kind(role: Role, sentence: str) -> ClaimKind:
    """Return the coarse kind of claim that a sentence in this role is, such as `statement`."""
    if role == "talk":
        return "question" if sentence.endswith(QUESTION_MARKS) else "courtesy"
    if role in ("advice", "admission"):
        return role
    return "statement"


def _failed_claim(sentence: str, role: Role, fault: _Fault, score: float = 0.0) -> Claim:
    """Return the claim for a sentence that has this fault."""
    kind = _claim_kind(role, sentence)
    return Claim(text=sentence, kind=kind, role=role, score=score, problem=fault.problem, detail=fault.detail)


def _reviewer_objects(finding: Finding, draft: Draft) -> bool:
    """Return whether a finding names a problem, and has a score under review's threshold."""
    return bool(finding.problem) and finding.score < draft.thresholds.review


def _objection_text(finding: Finding, evidence: Sequence[Evidence]) -> str:
    """Return the reviewer's reason for the worker, with its quotation as the evidence spells it.

    A quotation that the evidence lacks is left out.
    """
    reason = finding.reason.rstrip(".") or "the evidence does not bear this out"
    newest_first = evidence[::-1]
    hearsay_last = sorted(newest_first, key=lambda item: item.is_hearsay)
    for item in hearsay_last:
        if excerpt := quotations.find(finding.quote, item.text):
            return f"{reason}; {quote(item, excerpt)}"
    return reason


def _check_authority(draft: Draft, sentence: str, finding: Finding, sources: Sequence[Evidence]) -> _Fault | None:
    """Return a fault if a sentence speaks for the business, and its sources cannot. Otherwise None.

    A report of an action needs a call that succeeded, or a memory. A rule or a commitment may not
    rest only on words of the user or the model, unless it is a promise with no money in it that the
    user asked for.
    """
    if finding.role not in BINDING:
        return None
    if finding.role == "action":
        return _check_action_ran(draft, sentence, sources)
    rests_on_the_user = bool(sources) and all(item.origin == "user" for item in sources)
    is_requested_commitment = finding.role == "commitment" and rests_on_the_user
    if is_requested_commitment and not any(value.is_money for value in values(sentence)):
        # "I'll look into that for you" rests on the request, and the reviewer saw no harm in it.
        return None
    if finding.sources and all(item.is_hearsay or _is_mostly_echo(draft, sentence, item) for item in sources):
        return _Fault("UNSUPPORTED", "nothing lays this down but words of the user, or your own")
    return None


def _is_mostly_echo(draft: Draft, sentence: str, source: Evidence) -> bool:
    """Return whether the model or the customer wrote most of what a result and a sentence share.

    `source` is the result with their words already cut out. It is compared with the original.
    """
    original = next(item for item in draft.raw_evidence if item.id == source.id)
    shared_with_original = terms(sentence) & terms(name_as_words(original.text))
    shared_with_source = terms(sentence) & terms(name_as_words(source.text))
    return 2 * len(shared_with_source) < len(shared_with_original)


def _check_action_ran(draft: Draft, sentence: str, sources: Sequence[Evidence]) -> _Fault | None:
    """Return a fault if nothing shows that a sentence's reported action was done, or else None.

    A memory of it among `sources` is enough. Else a possible write must have succeeded, as must a
    call among its sources, and a call on each record that it names. A report with no source is
    taken to be about the last call.
    """
    if any(map(action_reports.is_history, sources)):
        return None
    results = [item for item in draft.evidence if item.call]
    cited_results = [item for item in sources if item.call] if sources else results[-1:]
    may_have_written = any(result.succeeded and result.write is not False for result in results)
    if not (may_have_written and any(result.succeeded for result in cited_results)):
        detail = "no call that succeeded did this"
        if cited_results:
            detail += f"; {quote(cited_results[-1])}"
        return _Fault("ACTION_NOT_RUN", detail)
    for record_id in action_reports.find_named_records(sentence, results):
        attempts = action_reports.filter_by_records([record_id], results)
        if not any(attempt.succeeded for attempt in attempts):
            return _Fault("ACTION_NOT_RUN", f"no call on that record succeeded; {quote(attempts[-1])}")
    return None


def _check_sources_are_current(sentence: str, finding: Finding, sources: Sequence[Evidence]) -> _Fault | None:
    """Return a fault if a statement rests on an out-of-date or disputed memory, or else None.

    It is out of date if the sentence repeats its "tomorrow" that has passed. So are sources that
    are all superseded memories, unless the sentence tells of them as past.
    """
    if finding.role not in _ROLES_NEEDING_CURRENT_SOURCES:
        return None
    for item in sources:
        for phrase in item.lapsed:
            if phrase in sentence.lower() and phrase not in item.text.lower():
                return _Fault("STALE", f'"{phrase}" has passed; {quote(item)}')
        if item.conflicts_with:
            return _Fault("CONFLICT", f"[{item.id}] and [{item.conflicts_with}] disagree")
    all_superseded = all(item.origin == "memory" and item.superseded_by for item in sources)
    if sources and all_superseded and not finding.past:
        return _Fault("STALE", f"[{sources[0].id}] is superseded by [{sources[0].superseded_by}]")
    return None
