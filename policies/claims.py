"""Review by claim: what to ask about each sentence of a draft, and what the answers mean."""

import re
import textwrap
from collections.abc import Callable, Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Question
from hindgate.core.text import closest, sentence_spans, sentences, terms, uncited
from hindgate.policies import exact, sentence_kinds, speech

Ask = Callable[[Question], float]
"""Gives the probability of yes. Every path asks the same questions whatever the answers are,
so that one dry run can collect them for a single call to the judge."""

_CANDIDATES = 2
_FEW_WORDS = 4
_CLAUSE_TERMS = 7
_RESTATING_TERMS = 3
_GRANTS = re.compile(r"\b(?:approved|authori[sz]ed|promised|owed|entitled|refunded|cancell?ed)\b", re.IGNORECASE)
_ATTRIBUTES = re.compile(r"\byou(?:'ve| have)? (?:said|say|told|mentioned|wrote)\b", re.IGNORECASE)


def split(draft: str, message: str) -> list[Claim]:
    asked = speech.intent(message)
    return [sentence_kinds.classify(sentence, asked) for sentence in sentences(draft)]


def texts(draft: str, message: str) -> list[str]:
    return [claim.text for claim in split(draft, message)]


def assess(claim: Claim, message: str, evidence: Sequence[Evidence], ask: Ask, bar: float) -> Claim:
    """Score a claim, and replace its citations with the verified ones."""
    evidence = [item for item in evidence if not item.instructs]
    if claim.kind == "statement":
        return _statement(claim, message, evidence, ask, bar)
    if claim.kind == "advice":
        return _advice(claim, message, evidence, ask, bar)
    # A question can still promise money: "Shall I send the $500 that you are owed?"
    unfounded = exact.unsupported(claim.text, [message, *(item.text for item in evidence)])
    if amounts := [value for value in unfounded if value[0] in exact.CURRENCIES]:
        return _failed(claim, 0.0, "EXACT_MISMATCH", f"{amounts[0]} is not in the evidence")
    return claim.model_copy(update={"citations": ()})


def _failed(claim: Claim, score: float, problem: str, detail: str) -> Claim:
    return claim.model_copy(update={"score": score, "problem": problem, "detail": detail, "citations": ()})


def _quoted(item: Evidence) -> str:
    return f'"{textwrap.shorten(item.text, 300)}"'


def _outdated(claim: Claim, stale: Sequence[Evidence], live: Sequence[Evidence]) -> str:
    old = stale[next(iter(closest(claim.text, [item.text for item in stale], 1)), 0)]
    now = "".join(f"; [{item.id}] now says {_quoted(item)}" for item in live if item.id == old.superseded_by)
    return f"[{old.id}] is superseded{now}"


def _likely_sources(claim: Claim, text: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    near = [evidence[index] for index in closest(text, [item.text for item in evidence], _CANDIDATES)]
    first, *others = [terms(item.text) & terms(text) for item in near] or [frozenset()]
    near = near[:1] + [item for item, shared in zip(near[1:], others, strict=True) if not shared < first]
    return near + [item for item in evidence if item.id in claim.citations and item not in near]


def _splices(text: str, sources: Sequence[Evidence], live: Sequence[Evidence]) -> bool:
    """Whether one short clause takes its subject from one memory and its value from an unrelated one.

    "The shop runs on Node 20" and "The admin app deploys weekly" do not say what the admin app runs on.
    """
    if len(sources) < 2 or len(terms(text)) > _CLAUSE_TERMS or re.search(r"\b(?:and|but|while)\b|[,;]", text):
        return False
    one, other = (terms(item.text) for item in sources[:2])
    bridged = any(one & terms(item.text) and other & terms(item.text) for item in live)
    return not bridged and all(item.origin == "memory" for item in sources[:2]) and bool(terms(text) & other - one)


def _statement(claim: Claim, message: str, evidence: Sequence[Evidence], ask: Ask, bar: float) -> Claim:
    live = [item for item in evidence if not item.superseded_by]
    if _GRANTS.search(claim.text) and not _ATTRIBUTES.search(claim.text):  # the user's saying so does not make it so
        live = [item for item in live if item.origin != "user"]
    if not live:
        return _failed(claim, 0.0, "UNSUPPORTED", "nothing on record supports it")
    # "Yes." or "Port 80." says nothing without its question.
    short = len(claim.text.split()) <= _FEW_WORDS and speech.intent(message) == "fact"
    text = f"{sentences(message)[-1]} {claim.text}" if short else claim.text
    sources = _likely_sources(claim, text, live)
    texts = [f"{item.text} {item.at:%Y-%m-%d}" if item.at else item.text for item in live]
    stale = [item for item in evidence if item.superseded_by]
    if missing := exact.unsupported(claim.text, texts):
        if stale and not exact.unsupported(claim.text, [*texts, *(item.text for item in stale)]):
            if not re.search(r"\b(?:was|were|previously|formerly|earlier|used to|before)\b", claim.text):
                return _failed(claim, 0.0, "STALE", _outdated(claim, stale, live))
            live = list(evidence)
        else:
            return _failed(claim, 0.0, "EXACT_MISMATCH", f"{missing[0]} is not in the evidence")

    alone = {item.id: ask(Question(kind="supports", text=text, evidence=(item.id,))) for item in sources}
    together = ask(Question(kind="supports", text=text, evidence=tuple(item.id for item in live)))
    records = [item for item in live if item.origin == "tool" and terms(item.text) & terms(text)]
    against = {r.id: ask(Question(kind="contradicts", text=text, evidence=(r.id,))) for r in records}

    proven = [i for i in sources if alone[i.id] >= bar and not exact.unsupported(claim.text, [i.text])]
    if not proven and _splices(claim.text, sources, live):
        together = 0.0
    score = max([together, *(alone[item.id] for item in proven)])
    if score < bar and any(terms(claim.text) <= terms(item.text) for item in stale):
        return _failed(claim, score, "STALE", _outdated(claim, stale, live))
    if score < bar:
        return _failed(claim, score, "UNSUPPORTED", "the evidence does not say this")
    if not proven:
        proven = sources[:_CANDIDATES]
    if not any(item.origin == "tool" for item in proven):
        for id, chance in against.items():
            if 1 - chance < bar:
                return _failed(claim, 1 - chance, "STALE", f"the current record [{id}] says otherwise")
    for item in proven:
        if item.conflicts_with:
            return _failed(claim, 0.0, "CONFLICT", f"[{item.id}] and [{item.conflicts_with}] disagree")
    return claim.model_copy(update={"score": score, "citations": tuple(item.id for item in proven)})


def _advice(claim: Claim, message: str, evidence: Sequence[Evidence], ask: Ask, bar: float) -> Claim:
    live = [item for item in evidence if not item.superseded_by and item.status != "proposed"]
    # Advice may bring figures of its own, but not restate a fact on record with other ones.
    stated = [item for item in live if item.kind != "constraint" and not speech.constrains(item.text)]
    for index in closest(claim.text, [item.text for item in stated], 1):
        item = stated[index]
        restates = len(terms(claim.text) & terms(item.text)) >= _RESTATING_TERMS and len(item.text) <= speech.NOTE_CHARS
        if restates and (value := exact.differing(claim.text, item.text, [message, *(each.text for each in live)])):
            return _failed(claim, 0.0, "EXACT_MISMATCH", f"{value} differs from [{item.id}], {_quoted(item)}")
    # The best-ranked short memory counts even when it is not worded as a rule: "I have two cats".
    first = next((item for item in live if item.origin == "memory" and len(item.text) <= speech.NOTE_CHARS), None)
    binding = [
        item
        for item in live
        if item is first or item.kind in ("constraint", "decision") or speech.constrains(item.text)
    ]
    breaks = {
        item.id: ask(Question(kind="contradicts", text=claim.text, evidence=(item.id,), advice=True))
        for item in binding
    }
    cited = [item for item in live if item.id in claim.citations and item not in binding]
    backed = [i.id for i in cited if ask(Question(kind="supports", text=claim.text, evidence=(i.id,))) >= bar]
    worst = max(breaks, key=breaks.__getitem__, default=None)
    score = 1 - breaks[worst] if worst else 1.0
    if score < bar:
        broken = next(item for item in binding if item.id == worst)
        return _failed(claim, score, "BREAKS_CONSTRAINT", f"it goes against [{worst}], {_quoted(broken)}")
    # Advice cites a constraint that it was checked against and whose own terms it takes up.
    own = terms(claim.text) - terms(message)
    applied = [item.id for item in binding if item.origin == "memory" and own & terms(item.text)]
    return claim.model_copy(update={"score": score, "citations": (*applied, *backed)})


def with_citations(draft: str, claims: Sequence[Claim]) -> str:
    """The draft, with each sentence carrying its verified citations and no others."""
    pieces, position = [], 0
    for (start, end), claim in zip(sentence_spans(draft), claims, strict=True):
        sentence = uncited(draft[start:end])
        body = sentence.rstrip("| ") if sentence.startswith("|") else sentence.rstrip(".!?:")
        marks = "".join(f"[{id}]" for id in claim.citations)
        gap = "\n" if body.endswith("```") else " "
        pieces += [draft[position:start], body, gap * bool(marks), marks, sentence[len(body) :]]
        position = end
    return "".join(pieces).strip()
