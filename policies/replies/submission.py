"""Builds what is sent to a reviewer that reads the whole draft in one call."""

from collections.abc import Iterator, Sequence

from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding, Findings, Submission
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies.replies.draft import Draft

_MAX_FIGURES = 60


def build_submission(draft: Draft, case: Case) -> Submission:
    """Return what the reviewer reads: the sentences, the evidence, and figures to work out."""
    today = [item for item in draft.raw_evidence if item.origin == "clock"]
    memories = [item for item in draft.raw_evidence if item.origin == "memory"]
    return Submission(
        instructions=tuple(item for item in draft.raw_evidence if item.origin == "instructions"),
        conversation=tuple(interleave_conversation(draft.raw_evidence, case)),
        notes=(*today, *memories),
        sentences=tuple(_sentences_to_review(draft)),
        figures=tuple(_figures_needing_a_working(draft)[:_MAX_FIGURES]),
    )


def fill_in_findings(findings: Findings, draft: Draft) -> Findings:
    """Return the reviewer's findings, filled up so that each sentence of the draft has one.

    A sentence that is only a promise about memory was not submitted. It gets the role `talk`.
    """
    submitted = iter(findings.sentences)
    sentences = tuple(next(submitted) if unit.text else Finding(role="talk") for unit in draft.units)
    return findings.model_copy(update={"sentences": sentences})


def _sentences_to_review(draft: Draft) -> list[str]:
    """Return the draft's sentences as written, without citation marks or promises about memory."""
    sentences = []
    for position, unit in enumerate(draft.units):
        if not unit.text:
            continue
        if position in draft.memory_promises:
            sentences.append(unit.text)
        else:
            sentences.append(uncited(draft.text[unit.start : unit.end]))
    return sentences


def _figures_needing_a_working(draft: Draft) -> list[str]:
    """Return the draft's numbers, dates and times that the evidence lacks, each once.

    The reviewer is asked to show how each follows from the evidence, as in "$57 = 45 + 12".
    """
    figures = []
    for mismatches in draft.figures(workings=()).mismatches:
        for mismatch in mismatches:
            if mismatch.value.kind in ("number", "date", "time"):
                figures.append(mismatch.written)
    return list(dict.fromkeys(figures))


def interleave_conversation(evidence: Sequence[Evidence], case: Case) -> Iterator[Evidence | Turn]:
    """Yield the user's words, the tools' results and the agent's replies in their true order.

    The first two are items of the evidence, and the replies are turns. A case that was stored
    without its conversation has only its dialogue, so its results come last.
    """
    user_items = [item for item in evidence if item.origin == "user"]
    results = [item for item in evidence if item.origin == "tool"]
    messages: Sequence[Message | Turn]
    if case.conversation:
        messages = [message for message in case.conversation if message.result or (message.spoken and message.text)]
    else:
        messages = [turn for turn in case.request.dialogue if turn.text]
    for message in messages:
        if message.role == "assistant":
            yield Turn(role="assistant", text=uncited(message.text))
            continue
        queue = user_items if message.role == "user" else results
        if queue:
            yield queue.pop(0)
    yield from user_items
    yield from results
