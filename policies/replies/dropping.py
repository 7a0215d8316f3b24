"""Finds whether a draft that has failed would stand without its failing sentences."""

from collections.abc import Sequence

from hindgate.core.judging import Claim, Decision
from hindgate.core.roles import Role
from hindgate.core.text.markdown import Unit, units
from hindgate.core.text.sentences import terms
from hindgate.policies import values

# A record or an action is what the customer came for, and a rule may be the condition of another sentence.
_DROPPABLE_ROLES: tuple[Role, ...] = ("commitment", "advice", "background")


def droppable_positions(draft: str, claims: Sequence[Claim], message: str) -> list[int]:
    """Return the positions of the draft's failing sentences if it can do without them all, and otherwise [].

    That takes a sound statement before them, which is the answer. `claims` has one claim for each sentence,
    and `message` is the customer's.
    """
    failing = [position for position, claim in enumerate(claims) if claim.problem]
    if not failing or not any(claim.kind == "statement" for claim in claims[: failing[0]]):
        return []
    # Any later statement or question may refer back, as "Shall I do that?" does.
    if any(not claim.problem and claim.kind != "courtesy" for claim in claims[failing[0] :]):
        return []
    sound_text = " ".join(claim.text for claim in claims if not claim.problem)
    unanswered_terms = terms(message) - terms(sound_text)
    draft_units = units(draft)
    for position in failing:
        claim = claims[position]
        is_an_extra = claim.problem == "UNSUPPORTED" and claim.role in _DROPPABLE_ROLES
        may_be_an_answer = bool(terms(claim.text) & unanswered_terms)
        if not is_an_extra or may_be_an_answer or values.values(claim.text):
            return []
        if not _is_plain_prose(draft_units[position], draft):
            return []
    return failing


def _is_plain_prose(unit: Unit, draft: str) -> bool:
    """Return whether a sentence is no line of a list or table, and neither has nor is a lead-in."""
    has_lead_in = bool(unit.under) and unit.under[0].endswith(":")
    return draft[unit.start].isalpha() and not unit.text.endswith(":") and not has_lead_in


def without_sentences(draft: str, positions: Sequence[int]) -> str:
    """Return the draft without the sentences at these positions, none of which is its first."""
    draft_units = units(draft)
    for position in reversed(positions):
        unit = draft_units[position]
        before = draft[: unit.start].rstrip()
        after = draft[unit.end :].lstrip()
        gaps = (draft[len(before) : unit.start], draft[unit.end : len(draft) - len(after)])
        draft = before + max(gaps, key=lambda gap: gap.count("\n")) + after
    return draft.rstrip()


def decision_without(decision: Decision, positions: Sequence[int]) -> Decision:
    """Return a decision with only its claims and findings on the sentences that stay."""
    kept = [position for position in range(len(decision.claims)) if position not in positions]
    findings = decision.findings
    if findings:
        findings = findings.model_copy(update={"sentences": tuple(findings.sentences[position] for position in kept)})
    claims = tuple(decision.claims[position] for position in kept)
    return decision.model_copy(update={"claims": claims, "findings": findings})
