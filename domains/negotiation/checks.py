"""A brief's own invariants. They need no model, and hold whoever wrote the draft."""

import re
from collections.abc import Iterator

from hindgate.core import Fact, Snapshot, cited, sentences
from hindgate.domains.negotiation.composer import SECTIONS
from hindgate.domains.negotiation.evidence import PRIOR, named, names_in, other_vendors

_SPELT = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty",
)
_IN_DIGITS = {word: str(n) for n, word in enumerate(_SPELT)} | {"once": "1 times", "twice": "2 times"}
_END = "(?:won|lost|backfired|inconclusive)"
_COUNTS = {
    "tries": r"(\d+) (?:try|tries|attempts?)\b|\b(?:tried|used)\b[^,;:\d]*(\d+) times?|\d (?:out )?of (\d+)\b(?![.%])",
    "won": r"(\d+) wins?\b|\b(?:won|worked|succeeded) (?:all |in )?(\d+)(?![\d.,]*%)",
    "lost": r"(\d+) loss(?:es)?\b|\b(?:lost|failed) (?:all |in )?(\d+)(?![\d.,]*%)",
    "backfired": r"\bbackfired (\d+)(?![\d.,]*%)",
    "negotiations": r"(\d+) (?:negotiations?|deals?|renewals?)\b",
}
_UNCOUNTED = ("playbook", "reflection")  # a model may have written these


def _claims(draft: str, snapshot: Snapshot) -> Iterator[tuple[str, list[Fact]]]:
    """Each sentence but the headings, with the facts that it cites."""
    for sentence in sentences(draft):
        if f"{sentence.strip('#*: ')}:".capitalize() not in SECTIONS:
            yield sentence, [fact for fact in snapshot.facts if fact.id in cited(sentence)]


def _figures(text: str) -> set[str]:
    """Each figure with what it measures, so that 2 tries do not vouch for 2 wins."""
    found = set(re.findall(r"\b(?:PROVEN|PROMISING|INCONCLUSIVE|FAILED|BACKFIRED)\b", text))
    text = re.sub(r"\w+", lambda word: _IN_DIGITS.get(word[0], word[0]), text.lower())
    text = re.sub(r"\s*(?:%|per ?cent\b)", "%", re.sub(r"^\d+[.)] |[\[(]m\d[m\d,; ]*[\])]", "", text))
    found |= {f"{float(n.replace(',', '.')):g}%" for n in re.findall(r"((?:(?<!\S)-)?\d+(?:[.,]\d+)?)%", text)}
    found |= set(re.findall(rf"[a-z]+%|\b{_END}(?:, {_END})+\b|(?<=try, ){_END}", text))
    for name, pattern in _COUNTS.items():
        found |= {f"{name} {match[match.lastindex or 0]}" for match in re.finditer(pattern, text)}
    return found


def cited_or_prior(draft: str, snapshot: Snapshot) -> Iterator[str]:
    for sentence, facts in _claims(draft, snapshot):
        if PRIOR not in sentence.lower() and all(fact.source == "prior" for fact in facts):
            yield f'"{sentence}" cites no memory. Cite one, or mark it {PRIOR}.'


def figures_match(draft: str, snapshot: Snapshot) -> Iterator[str]:
    """A figure must stand in a cited fact that is about every tactic that the sentence names."""
    tactics = names_in(snapshot.facts)["tactics"]
    for sentence, facts in _claims(draft, snapshot):
        about, allowed = named(sentence.lower(), tactics), set()
        for fact in facts:
            is_the_ask = fact.text.startswith("Ask:") and re.search(r"\b(?:ask|open)", sentence, re.IGNORECASE)
            if fact.source not in _UNCOUNTED and (is_the_ask or about <= named(fact.text.lower(), tactics)):
                allowed |= _figures(fact.text) | _figures(fact.data.get("counts", ""))
        if wrong := _figures(sentence) - allowed:
            yield f'"{sentence}" has figures that the notes it cites do not give: {"; ".join(sorted(wrong))}.'


def one_vendor(draft: str, snapshot: Snapshot) -> Iterator[str]:
    """A vendor called "Open" or "Seats" is no reason to refuse the evidence's own words."""
    names = names_in(snapshot.facts)
    for sentence, facts in _claims(draft, snapshot):
        others = other_vendors(sentence, names["vendor"], names["others"])
        if any(not named(" ".join(fact.text for fact in facts), [name]) for name in others):
            yield f'"{sentence}" speaks of another vendor. Leave it out.'


CHECKS = (cited_or_prior, figures_match, one_vendor)
