"""Gives a released draft its verified citations, as marks in its text and as data."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Citation, Fact
from hindgate.core.judging import Claim
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import cited, uncited
from hindgate.core.values import Json

# The worker may cite memories (m1) and this request's tool results (o1).
_CITABLE_PREFIXES = ("m", "o")


def marked(draft: str, claims: Sequence[Claim]) -> str:
    """Return the draft with its own citation marks replaced by those that review verified.

    `claims` has one claim for each sentence. "It is big [m7]." becomes "It is big [m2]." if its
    claim cites m2. Only memories and this request's tool results get a mark.
    """
    pieces = []
    position = 0
    for unit, claim in zip(units(draft), claims, strict=True):
        sentence = uncited(draft[unit.start : unit.end])
        marks = "".join(f"[{id}]" for id in claim.citations if id.startswith(_CITABLE_PREFIXES))
        pieces.append(draft[position : unit.start])
        pieces.append(_insert_marks(sentence, marks))
        position = unit.end
    return "".join(pieces).strip()


def _insert_marks(sentence: str, marks: str) -> str:
    """Return the sentence with `marks` before its final punctuation, or in a row's last cell."""
    if not marks:
        return sentence
    if sentence.startswith("|"):
        row = sentence.partition("\n")[0]  # a table's header is followed by its rule, |---|
        body = row.rstrip("| ")
    else:
        body = sentence.rstrip(".!?:")
    gap = "\n" if body.endswith("```") else " "
    return body + gap + marks + sentence[len(body) :]


def list_citations(case: Case, draft: str, claims: Sequence[Claim] | None) -> tuple[Citation, ...]:
    """Return a citation for each source of the draft, with the sentences that it supports.

    `claims` is None if the draft was not reviewed by claim. Its own marks are then used.
    """
    sentences_by_source: dict[str, list[str]] = {}
    for position, unit in enumerate(units(draft)):
        sentence = draft[unit.start : unit.end]
        source_ids = cited(sentence) if claims is None else claims[position].citations
        for id in source_ids:
            sentences_by_source.setdefault(id, []).append(uncited(sentence))
    origins = {fact.id: _origin_fields(fact) for fact in case.evidence.facts}
    citations = []
    for id, sentences in sentences_by_source.items():
        citations.append(Citation(id=id, covers=tuple(sentences), **origins.get(id, {})))
    return tuple(citations)


def _origin_fields(fact: Fact) -> Json:
    """Return the fields of a `Citation` that say where a memory comes from."""
    if fact.knowledge:
        return fact.model_dump(include={"document_id", "knowledge", "source"})
    return fact.model_dump(include={"document_id"})
