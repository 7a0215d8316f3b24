"""The checks that a brief must pass. They need no model, and apply whoever wrote the draft."""

import re
from collections.abc import Iterator, Sequence

from hindgate.core import Fact, Snapshot, cited, sentences
from hindgate.domains.negotiation.composer import SECTIONS
from hindgate.domains.negotiation.evidence import PRIOR
from hindgate.domains.negotiation.names import find_names, find_other_vendors, stored_names

_NUMBER_WORDS = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty",
)
_IN_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS)}
_IN_DIGITS |= {"once": "1 times", "twice": "2 times"}

_STANDING = r"\b(?:PROVEN|PROMISING|INCONCLUSIVE|FAILED|BACKFIRED)\b"
_LIST_NUMBER = r"^\d+[.)] "  # "1. "
_CITATION = r"[\[(]m\d[m\d,; ]*[\])]"  # "[m1, m2]"
_PERCENT_SIGN = r"\s*(?:%|per ?cent\b)"
_PERCENTAGE = r"((?:(?<!\S)-)?\d+(?:[.,]\d+)?)%"  # "12%", "12,5%", "-3%"
_PERCENTAGE_IN_WORDS = r"[a-z]+%"  # "thirty%"
_RESULT = "(?:won|lost|backfired|inconclusive)"
_RESULTS_IN_ORDER = rf"\b{_RESULT}(?:, {_RESULT})+\b"  # "won, lost, won"
_RESULT_OF_ONE_TRY = rf"(?<=try, ){_RESULT}"  # "1 try, lost"
_NO_PERCENTAGE = r"(?![\d.,]*%)"

# By what is counted, a pattern whose last matched group is the count.
_COUNTS = {
    "tries": (
        r"(\d+) (?:try|tries|attempts?)\b"  # "3 tries"
        r"|\b(?:tried|used)\b[^,;:\d]*(\d+) times?"  # "tried it 3 times"
        r"|\d (?:out )?of (\d+)\b(?![.%])"  # "2 out of 3"
    ),
    "won": rf"(\d+) wins?\b|\b(?:won|worked|succeeded) (?:all |in )?(\d+){_NO_PERCENTAGE}",
    "lost": rf"(\d+) loss(?:es)?\b|\b(?:lost|failed) (?:all |in )?(\d+){_NO_PERCENTAGE}",
    "backfired": rf"\bbackfired (\d+){_NO_PERCENTAGE}",
    "negotiations": r"(\d+) (?:negotiations?|deals?|renewals?)\b",
}
_MODEL_WRITTEN_SOURCES = ("playbook", "reflection")


def cited_or_prior(draft: str, snapshot: Snapshot) -> Iterator[str]:
    """Yield a problem for each sentence that neither cites a memory nor is marked "(prior)".

    A prior is general advice, which does not come from the buyer's history. Any cited fact but a
    prior counts as a memory, even a benchmark.
    """
    for sentence, cited_facts in _claims(draft, snapshot):
        cites_memory = any(fact.source != "prior" for fact in cited_facts)
        if not cites_memory and PRIOR not in sentence.lower():
            yield f'"{sentence}" cites no memory. Cite one, or mark it {PRIOR}.'


def figures_match(draft: str, snapshot: Snapshot) -> Iterator[str]:
    """Yield a problem for each sentence with a figure that the facts it cites do not give."""
    tactics = stored_names(snapshot.facts).tactics
    for sentence, cited_facts in _claims(draft, snapshot):
        supported: set[str] = set()
        for fact in cited_facts:
            if _can_support_figures(fact, sentence, tactics):
                supported |= _find_figures(fact.text)
                supported |= _find_figures(fact.data.get("counts", ""))
        if unsupported := _find_figures(sentence) - supported:
            figures = "; ".join(sorted(unsupported))
            yield f'"{sentence}" has figures that the notes it cites do not give: {figures}.'


def one_vendor(draft: str, snapshot: Snapshot) -> Iterator[str]:
    """Yield a problem for each sentence that names another vendor.

    A name that stands in the cited facts passes. A vendor called "Open" or "Seats" is no reason to
    refuse the evidence's own words.
    """
    names = stored_names(snapshot.facts)
    for sentence, cited_facts in _claims(draft, snapshot):
        other_vendors = find_other_vendors(sentence, names.vendor, names.others)
        cited_text = " ".join(fact.text for fact in cited_facts)
        if any(not find_names(cited_text, [vendor]) for vendor in other_vendors):
            yield f'"{sentence}" speaks of another vendor. Leave it out.'


def _claims(draft: str, snapshot: Snapshot) -> Iterator[tuple[str, list[Fact]]]:
    """Yield each sentence of a draft but its headings, with the facts that it cites."""
    for sentence in sentences(draft):
        as_heading = sentence.strip("#*: ").capitalize() + ":"
        if as_heading not in SECTIONS:
            yield sentence, [fact for fact in snapshot.facts if fact.id in cited(sentence)]


def _can_support_figures(fact: Fact, sentence: str, tactics: Sequence[str]) -> bool:
    """Return whether a sentence may take its figures from a fact that it cites.

    The fact must name every tactic that the sentence does, unless both are about the opening ask.
    What a model may have written supports no figure.
    """
    if fact.source in _MODEL_WRITTEN_SOURCES:
        return False
    if fact.text.startswith("Ask:") and re.search(r"\b(?:ask|open)", sentence, re.IGNORECASE):
        return True
    sentence_tactics = find_names(sentence.lower(), tactics)
    return sentence_tactics.issubset(find_names(fact.text.lower(), tactics))


def _find_figures(text: str) -> set[str]:
    """Return a text's standings, percentages, results and counts, each in one spelling.

    A count comes with what it measures, so that 2 tries do not vouch for 2 wins.
    "PROVEN: two wins, 12 percent" gives {"PROVEN", "won 2", "12%"}.
    """
    figures = set(re.findall(_STANDING, text))
    text = _normalize(text)
    for number in re.findall(_PERCENTAGE, text):
        value = float(number.replace(",", "."))
        figures.add(f"{value:g}%")
    figures.update(re.findall(f"{_PERCENTAGE_IN_WORDS}|{_RESULTS_IN_ORDER}|{_RESULT_OF_ONE_TRY}", text))
    for measure, pattern in _COUNTS.items():
        for match in re.finditer(pattern, text):
            count = match[match.lastindex or 0]
            figures.add(f"{measure} {count}")
    return figures


def _normalize(text: str) -> str:
    """Return a text in lower case, with digits and "%" for words, and no list number or citation.

    "1. Won twice, ten percent [m1]" gives "won 2 times, 10% ".
    """
    text = re.sub(r"\w+", lambda word: _IN_DIGITS.get(word[0], word[0]), text.lower())
    text = re.sub(f"{_LIST_NUMBER}|{_CITATION}", "", text)
    return re.sub(_PERCENT_SIGN, "%", text)


CHECKS = (cited_or_prior, figures_match, one_vendor)
