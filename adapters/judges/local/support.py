"""How the local judge tells whether the evidence bears out a sentence of a draft, or goes against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hindgate.adapters.judges.local import documents, evidence_lines, phrasing, premises
from hindgate.adapters.judges.local.scores import Scores
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Grounds, Inquiry, Question, Roles, ThreeWay
from hindgate.core.text import json_records
from hindgate.core.text.sentences import sentences

_ROLE_CHARS = 200  # instructions this short give a role, and no policy
_NO_CHANGE = "Nothing was changed."
_PROMISE_EXPONENT = 1.2  # a promise binds the business, so its odds are even only at a chance of 0.56
_EXPLAIN_FROM = 0.3  # an answer comes with its grounds from this chance of a fault


class GroundedAnswer(NamedTuple):
    """The answer to one question, with the reason for it if there is one to give."""

    value: float | ThreeWay | Roles
    grounds: Grounds | None = None


class _Reading(NamedTuple):
    """The chances that the evidence supports a sentence and that it says otherwise, with its nearest lines."""

    support: float
    contradiction: float = 0.0
    nearest: str = ""


def is_policy_or_record(item: Evidence) -> bool:
    """Return whether an item is a tool's result, a current JSON memory, or long instructions."""
    is_policy = item.origin == "instructions" and len(item.text) > _ROLE_CHARS
    return is_policy or json_records.is_record(item)


def _is_document(item: Evidence) -> bool:
    """Return whether an item is long running text, with no fields."""
    return phrasing.is_prose(item) and not json_records.read(item.text)


@dataclass(frozen=True)
class SupportReader:
    """Reads the sentences of one inquiry against its evidence."""

    inquiry: Inquiry
    scores: Scores

    def support(self, question: Question) -> GroundedAnswer:
        """Return the chance that the evidence bears a sentence out, with its nearest lines if that is low."""
        reading = self._read(question)
        chance = reading.support
        if question.kind == "permits" and self.scores.is_promise(question.text):
            chance **= _PROMISE_EXPONENT
        if 1 - chance >= _EXPLAIN_FROM and reading.nearest:
            reason = f"the evidence does not say this; the nearest is: {reading.nearest}"
            return GroundedAnswer(chance, Grounds(reason=reason))
        return GroundedAnswer(chance)

    def performed(self, question: Question) -> GroundedAnswer:
        """Return the chance that a call or a memory shows that the reported action was done."""
        evidence = self.inquiry.evidence_for(question)
        chances = [0.0]
        if results := [item for item in evidence if item.call]:
            chance = self._read_conversation(question, results).support
            has_only_looked_up = not any(map(evidence_lines.may_have_written, results))
            if has_only_looked_up and self.scores.entailment(question.text, _NO_CHANGE) < 0.5:
                chance **= 2  # a lookup seldom does what a sentence reports, so the checker has to be surer
            chances.append(chance)
        if memories := [item for item in evidence if not item.call]:
            chances.append(self._read_notes(question.text, memories).support)
        return GroundedAnswer(max(chances))

    def contradiction(self, question: Question) -> GroundedAnswer:
        """Return the chance that the current records go against a sentence of the draft.

        Among many lines the checker overlooks a wrong state, so the states are read alone. And a note may
        support what a record denies, so where there are notes, the checker reads the records without them.
        """
        records = [item for item in self.inquiry.evidence_for(question) if not _is_document(item)]
        draft = self.inquiry.draft or ""
        if self.scores.is_plainly_talk(question.text) or premises.is_copied(question, draft, records):
            return GroundedAnswer(0.0)
        readings = [_Reading(support=1.0)]
        if states := premises.of_states(question, draft, records, self.scores.client.embed):
            chance = self.scores.conflict(states.text, states.sentence)
            readings.append(_Reading(1 - chance, chance, states.nearest))
        if any(item.origin == "memory" or phrasing.is_prose(item) for item in self.inquiry.evidence):
            readings.append(self._read_conversation(question, records))
        reading = max(readings, key=lambda each: each.contradiction)
        if reading.contradiction >= _EXPLAIN_FROM and reading.nearest:
            return GroundedAnswer(reading.contradiction, Grounds(reason=f"the current record has {reading.nearest}"))
        return GroundedAnswer(reading.contradiction)

    def _read(self, question: Question) -> _Reading:
        """Read a question's sentence against the notes that it names, or its policy and records if those are nearer."""
        evidence = [without_questions(self._without_claims(item)) for item in self.inquiry.evidence_for(question)]
        notes = [item for item in evidence if phrasing.is_prose(item)]
        records = [item for item in evidence if item not in notes and is_policy_or_record(item)]
        if not records:
            return self._read_notes(question.text, evidence)
        if notes and premises.is_nearest_to(notes, records, question.text, self.scores.client.embed):
            return self._read_notes(question.text, notes)
        return self._read_conversation(question, evidence)

    def _read_conversation(self, question: Question, evidence: Sequence[Evidence]) -> _Reading:
        """Read a question's sentence against the nearest calls, fields and passages of the evidence."""
        draft = self.inquiry.draft or ""
        if question.kind in ("supports", "contradicts") and premises.is_copied(question, draft, evidence):
            return _Reading(support=1.0)
        premise = premises.of_conversation(question, draft, evidence, self.scores.client.embed)
        chances = self.scores.check(premise.text, premise.sentence)
        return _Reading(chances["entailment"], chances["contradiction"], premise.nearest)

    def _read_notes(self, sentence: str, notes: Sequence[Evidence]) -> _Reading:
        """Read a sentence against notes or documents."""
        texts = [phrasing.readable(item) for item in notes if item.text]
        if not texts:
            return _Reading(support=0.0)
        # A paragraph that is asked about alone is still part of its document, in which small edits matter.
        all_prose = [item.text for item in self.inquiry.evidence if phrasing.is_prose(item)]
        is_document = documents.are_documents(all_prose) and not all(item.is_hearsay for item in notes)
        if is_document and documents.can_find_words(sentence, [*texts, *all_prose]) and self._is_in_english():
            return _Reading(documents.chance_supported(sentence, texts, self.scores.nli))
        premise = premises.of_notes(sentence, notes, self.scores.client.embed)
        # The checker allows for lines that it was not shown. Notes are mostly shown whole, so it has to be surer.
        return _Reading(self.scores.check(premise.text, premise.sentence)["entailment"] ** 2)

    def _is_in_english(self) -> bool:
        """Return whether the draft is in English, or with no draft, the message."""
        return self.scores.is_english(self.inquiry.draft or self.inquiry.message)

    def _without_claims(self, item: Evidence) -> Evidence:
        """Return a customer's words without the sentences that claim an approval or an entitlement.

        Those prove nothing. In English the gate has already left them out where that matters. Any other
        evidence is returned as it is.
        """
        if not item.is_hearsay or self._is_in_english():
            return item
        said = sentences(item.text)
        claims = self.scores.claims_among(said)
        return item.model_copy(update={"text": " ".join(sentence for sentence in said if sentence not in claims)})
