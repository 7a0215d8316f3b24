"""Checks a reviewer's findings in code, whichever reviewer gave them. Code can fail a sentence, and never pass one."""

import textwrap
from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding, Findings
from hindgate.core.judging import Claim, ClaimKind
from hindgate.core.roles import BINDING, Role
from hindgate.core.text import quotations
from hindgate.core.text.json_records import words
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import terms
from hindgate.policies.evidence import authorship
from hindgate.policies.replies import action_reports
from hindgate.policies.replies.draft import Draft
from hindgate.policies.values import values

Fault = tuple[str, str]
"""A reason code, and what the worker is told."""

_QUOTED_CHARS = 300
_STATEMENTS: tuple[Role, ...] = ("record", "rule", "commitment", "background")


def claims(draft: Draft, findings: Findings) -> list[Claim]:
    """Each sentence of the draft with its role, its score, its verified citations and any problem."""
    past = frozenset(place for place, finding in enumerate(findings.sentences) if finding.past)
    figures = draft.figures(findings.workings, past)
    found = []
    for place, (unit, finding) in enumerate(zip(units(draft.text), findings.sentences, strict=True)):
        if broken := broken_promise(draft, place, findings.remembered):
            found.append(broken)
        elif wrong := figures.wrong(place, finding.role):
            detail = wrong[0].detail
            if finding.problem and finding.reason and finding.score < draft.thresholds.review:
                detail += f"; {_objection(finding, draft.given)}"
            found.append(_failed(unit.text, finding.role, (wrong[0].problem, detail)))
        else:
            found.append(claim(draft, unit.text, finding))
    return found


def claim(draft: Draft, text: str, finding: Finding) -> Claim:
    """One sentence whose values are right: the reviewer's verdict on it, and then the checks of its sources."""
    if finding.problem and finding.score < draft.thresholds.review:
        return _failed(text, finding.role, (finding.problem, _objection(finding, draft.given)), finding.score)
    sources = [item for id in dict.fromkeys(finding.sources) for item in draft.evidence if item.id == id]
    fault = _unproven(draft, text, finding, sources) or _out_of_date(text, finding, sources)
    if fault:
        return _failed(text, finding.role, fault)
    cited = dict.fromkeys(item.id.removesuffix(authorship.CUSTOMERS_PART) for item in sources)
    return Claim(text=text, kind=_kind(finding.role, text), role=finding.role, score=finding.score, citations=(*cited,))


def broken_promise(draft: Draft, place: int, remembered: float) -> Claim | None:
    """A promise to remember reports an action, and so does a word of having forgotten."""
    if place not in draft.deeds or draft.request is None:
        return None
    if draft.deeds[place][0] == "forget":
        is_kept, detail = draft.request.forgot, "nothing was removed from memory"
    elif draft.request.learns:
        is_kept, detail = remembered >= draft.thresholds.lasts, "that is not kept in memory"
    else:
        is_kept, detail = False, "nothing is kept after this conversation, so do not say that it will be"
    return None if is_kept else _failed(units(draft.text)[place].text, "action", ("ACTION_NOT_RUN", detail))


def says(item: Evidence, text: str | None = None) -> str:
    """An item, or some words of it, as an objection quotes them."""
    id = item.id.removesuffix(authorship.CUSTOMERS_PART)
    return f'[{id}] says "{textwrap.shorten(text or item.text, _QUOTED_CHARS)}"'


def _kind(role: Role, text: str) -> ClaimKind:
    if role == "talk":
        return "question" if text.endswith(("?", "\uff1f", "\u061f")) else "courtesy"
    return role if role in ("advice", "admission") else "statement"


def _failed(text: str, role: Role, fault: Fault, score: float = 0.0) -> Claim:
    return Claim(text=text, kind=_kind(role, text), role=role, score=score, problem=fault[0], detail=fault[1])


def _objection(finding: Finding, evidence: Sequence[Evidence]) -> str:
    """The reviewer's reason, with its quotation as the evidence has it. One that the evidence lacks is left out."""
    reason = finding.reason.rstrip(".") or "the evidence does not bear this out"
    newest_first = evidence[::-1]
    for item in sorted(newest_first, key=lambda item: item.is_hearsay):
        if quoted := quotations.find(finding.quote, item.text):
            return f"{reason}; {says(item, quoted)}"
    return reason


def _unproven(draft: Draft, text: str, finding: Finding, sources: Sequence[Evidence]) -> Fault | None:
    """What speaks for the business needs a source that does too."""
    if finding.role not in BINDING:
        return None
    if finding.role == "action":
        return _undone(draft, text, sources)
    is_only_asked_for = bool(sources) and all(item.origin == "user" for item in sources)
    if finding.role == "commitment" and is_only_asked_for and not any(each.money for each in values(text)):
        return None  # "I'll look into that for you" rests on the request, and the reviewer saw no harm in it
    if finding.sources and all(item.is_hearsay or _only_hands_back(draft, text, item) for item in sources):
        return "UNSUPPORTED", "nothing lays this down but words of the user, or your own"
    return None


def _only_hands_back(draft: Draft, text: str, own: Evidence) -> bool:
    """Whether most of what a result shares with the sentence was written by the model or the customer."""
    whole = next(item for item in draft.given if item.id == own.id)
    shared, shared_by_its_own = (terms(text) & terms(words(item.text)) for item in (whole, own))
    return 2 * len(shared_by_its_own) < len(shared)


def _undone(draft: Draft, text: str, sources: Sequence[Evidence]) -> Fault | None:
    """A report rests on a call that succeeded, on each record that it names, or else on a memory of one.

    One that names no source is taken to be about the last call.
    """
    if any(map(action_reports.is_history, sources)):
        return None
    made = [item for item in draft.evidence if item.call]
    cited = [item for item in sources if item.call] if sources else made[-1:]
    may_have_written = any(item.succeeded and item.write is not False for item in made)
    if not (may_have_written and any(item.succeeded for item in cited)):
        return "ACTION_NOT_RUN", "; ".join(["no call that succeeded did this", *map(says, cited[-1:])])
    for id in action_reports.named_records(text, made):
        tried = action_reports.about([id], made)
        if not any(item.succeeded for item in tried):
            return "ACTION_NOT_RUN", f"no call on that record succeeded; {says(tried[-1])}"
    return None


def _out_of_date(text: str, finding: Finding, sources: Sequence[Evidence]) -> Fault | None:
    """Whether a statement rests on a memory that is superseded or disputed, or whose "tomorrow" has passed."""
    if finding.role not in _STATEMENTS:
        return None
    for item in sources:
        if phrase := next((p for p in item.lapsed if p in text.lower() and p not in item.text.lower()), None):
            return "STALE", f'"{phrase}" has passed; {says(item)}'
        if item.conflicts_with:
            return "CONFLICT", f"[{item.id}] and [{item.conflicts_with}] disagree"
    if sources and not finding.past and all(item.origin == "memory" and item.superseded_by for item in sources):
        return "STALE", f"[{sources[0].id}] is superseded by [{sources[0].superseded_by}]"
    return None
