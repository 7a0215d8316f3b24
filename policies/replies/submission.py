"""What a reviewer that reads the whole draft is given."""

from collections.abc import Iterator, Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding, Findings, Submission
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies.replies.draft import Draft

_MOST_FIGURES = 60


def of(draft: Draft, case: Case) -> Submission:
    """The draft's sentences, with the conversation in its order and the figures that need a working."""
    sentences = [
        unit.text if place in draft.deeds else uncited(draft.text[unit.start : unit.end])
        for place, unit in enumerate(draft.units)
        if unit.text
    ]
    missing = [each for found in draft.figures(workings=()).mismatches for each in found]
    figures = dict.fromkeys(each.written for each in missing if each.value.kind in ("number", "date", "time"))
    return Submission(
        instructions=tuple(item for item in draft.given if item.origin == "instructions"),
        conversation=tuple(_in_order(draft.given, case)),
        notes=tuple(item for origin in ("clock", "memory") for item in draft.given if item.origin == origin),
        sentences=tuple(sentences),
        figures=tuple(figures)[:_MOST_FIGURES],
    )


def for_every_sentence(findings: Findings, draft: Draft) -> Findings:
    """Add a finding for each sentence that was not submitted, since it only says what memory does."""
    given = iter(findings.sentences)
    sentences = tuple(next(given) if unit.text else Finding(role="talk") for unit in draft.units)
    return findings.model_copy(update={"sentences": sentences})


def _in_order(evidence: Sequence[Evidence], case: Case) -> Iterator[Evidence | Turn]:
    """A case that was stored without its conversation has only its dialogue, and the results then come last."""
    said = [item for item in evidence if item.origin == "user"]
    results = [item for item in evidence if item.origin == "tool"]
    if case.conversation:
        order = [(m.role, m.text) for m in case.conversation if m.result or (m.spoken and m.text)]
    else:
        order = [(turn.role, turn.text) for turn in case.request.dialogue if turn.text]
    for role, text in order:
        waiting = said if role == "user" else results
        if role == "assistant":
            yield Turn(role="assistant", text=uncited(text))
        elif waiting:
            yield waiting.pop(0)
    yield from (*said, *results)
