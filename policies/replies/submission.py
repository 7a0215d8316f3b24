"""Builds what is sent to a reviewer that reads the whole draft in one call."""

import itertools
from collections.abc import Iterator, Sequence

from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding, Findings, Submission
from hindgate.core.judging import Decision
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies.replies.draft import Draft

_MAX_FIGURES = 60


def build_submission(draft: Draft, case: Case, first: int = 0) -> Submission:
    """Return what the reviewer reads: the sentences from position `first`, the evidence, and figures to work out."""
    today = [item for item in draft.raw_evidence if item.origin == "clock"]
    memories = [item for item in draft.raw_evidence if item.origin == "memory"]
    return Submission(
        instructions=tuple(item for item in draft.raw_evidence if item.origin == "instructions"),
        conversation=tuple(interleave_conversation(draft.raw_evidence, case)),
        notes=(*today, *memories),
        checked=uncited(draft.text[: draft.units[first - 1].end]) if first else "",
        sentences=tuple(_sentences_to_review(draft, first)),
        figures=tuple(_figures_needing_a_working(draft, first)[:_MAX_FIGURES]),
    )


def findings_that_hold(earlier: Decision | None, draft: Draft) -> Findings:
    """Return the findings of an earlier decision, as far as its sentences are the first of this draft."""
    if earlier is None or earlier.findings is None:
        return Findings(sentences=())
    pairs = zip(earlier.claims, units(draft.text), strict=False)
    count = len(list(itertools.takewhile(lambda pair: pair[0].text == pair[1].text, pairs)))
    return earlier.findings.model_copy(update={"sentences": earlier.findings.sentences[:count]})


def fill_in_findings(earlier: Findings, new: Findings, draft: Draft) -> Findings:
    """Return one finding for each sentence: the `earlier` ones on the draft's start, then the reviewer's `new` ones.

    A sentence that is only a promise about memory was not submitted. It gets the role `talk`.
    """
    submitted = iter(new.sentences)
    rest = [next(submitted) if unit.text else Finding(role="talk") for unit in draft.units[len(earlier.sentences) :]]
    workings = None if new.workings is None else (*(earlier.workings or ()), *new.workings)
    return new.model_copy(update={"sentences": (*earlier.sentences, *rest), "workings": workings})


def _sentences_to_review(draft: Draft, first: int) -> list[str]:
    """Return the sentences from position `first` as written, without citation marks or promises about memory."""
    sentences = []
    for position, unit in enumerate(draft.units[first:], first):
        if not unit.text:
            continue
        if position in draft.memory_promises:
            sentences.append(unit.text)
        else:
            sentences.append(uncited(draft.text[unit.start : unit.end]))
    return sentences


def _figures_needing_a_working(draft: Draft, first: int) -> list[str]:
    """Return the numbers, dates and times from position `first` that the evidence lacks, each once.

    The reviewer is asked to show how each follows from the evidence, as in "$57 = 45 + 12".
    """
    figures = []
    for mismatches in draft.figures(workings=()).mismatches[first:]:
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
