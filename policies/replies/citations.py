"""A released draft's verified citations: as marks in its text, and as data."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.core.judging import Claim
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import cited, uncited
from hindgate.core.values import Json

_MARKED = ("m", "o")  # what the worker may cite: memories, and this request's results


def marked(draft: str, claims: Sequence[Claim]) -> str:
    """The draft, with each sentence carrying its verified citations and no others."""
    pieces, position = [], 0
    for unit, claim in zip(units(draft), claims, strict=True):
        sentence, newline, rest = uncited(draft[unit.start : unit.end]), "", ""
        if sentence.startswith("|"):  # a table's header ends in its rule
            sentence, newline, rest = sentence.partition("\n")
        body = sentence.rstrip("| ") if sentence.startswith("|") else sentence.rstrip(".!?:")
        marks = "".join(f"[{id}]" for id in claim.citations if id.startswith(_MARKED))
        gap = "\n" if body.endswith("```") else " "
        pieces += [draft[position : unit.start], body, gap * bool(marks), marks, sentence[len(body) :], newline, rest]
        position = unit.end
    return "".join(pieces).strip()


def citations(case: Case, draft: str, claims: Sequence[Claim] | None) -> tuple[Citation, ...]:
    """Each source with the sentences that it backs. With no reviewed claims, the draft's own marks are all there is."""
    covers: dict[str, list[str]] = {}
    for index, unit in enumerate(units(draft)):
        sentence = draft[unit.start : unit.end]
        for id in cited(sentence) if claims is None else claims[index].citations:
            covers.setdefault(id, []).append(uncited(sentence))
    origins: dict[str, Json] = {
        fact.id: fact.model_dump(include={"document_id", "knowledge", "source"} if fact.knowledge else {"document_id"})
        for fact in case.evidence.facts
    }
    return tuple(Citation(id=id, covers=tuple(said), **origins.get(id, {})) for id, said in covers.items())
