"""Checks a sentence that states something: is it supported, and does a record say otherwise?"""

import re
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding
from hindgate.core.judging import Question, QuestionKind
from hindgate.core.roles import BINDING
from hindgate.core.text import json_records
from hindgate.core.text.sentences import sentences, terms
from hindgate.policies import values
from hindgate.policies.conversation import speech
from hindgate.policies.replies import verification
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.check import MAX_SOURCES, SentenceCheck, evidence_ids

_MAX_WORDS_IN_A_FRAGMENT = 3

# A passive, such as "was waived" or "are owed", leaves out who did it. That may be the business.
_FORM_OF_BE = r"(?:\b(?:is|are|was|were|be|been|being|got)|'re|'s)"
_ADVERBS = r"(?:(?:\w+ly|now|already|also|all|not) ){0,2}"
_PARTICIPLE = r"(?:\w{2,}ed|\w*(?:aken|iven|itten|awn|ent|aid|ade|eld|old|one)|set|put|cut|due|free)\b"
_FIRST_PERSON = r"\b(?:I|[Ww]e|[Oo]ur)\b"
_ENTITLEMENT = r"\b(?:approved|authori[sz]ed|promised|agreed|granted|entitled|eligible|qualif\w+)\b"
_MAY_SPEAK_FOR_THE_BUSINESS = re.compile(f"{_FORM_OF_BE} {_ADVERBS}{_PARTICIPLE}|{_FIRST_PERSON}|{_ENTITLEMENT}")


@dataclass(frozen=True)
class CurrentRecordCheck(SentenceCheck):
    """The check that no current record contradicts a sentence, whatever memory or the user says."""

    @cached_property
    def questions(self) -> list[Question]:
        """Return the one question whether records or instructions contradict the sentence.

        There is none if the evidence has no current record.
        """
        if not any(map(json_records.is_record, self.draft.current_evidence)):
            return []
        records = [
            item for item in self.draft.evidence if json_records.is_record(item) or item.origin == "instructions"
        ]
        record_ids = evidence_ids(records)
        return [Question(kind="contradicts", text=self.unit.text, evidence=record_ids, context=self.context)]

    def finding(self, answers: Answers) -> Finding:
        """Return a finding whose score is the chance that no record contradicts the sentence.

        Its problem, STALE, counts only if that score is under the threshold.
        """
        if not self.questions:
            return Finding(role=self.role)
        [question] = self.questions
        score = 1 - answers.chance_of_yes(question)
        return self.finding_with_problem(question, score, "STALE", "the current record says otherwise", answers)


@dataclass(frozen=True)
class StatementCheck(SentenceCheck):
    """The check that the evidence supports a sentence that states a fact, a rule or a commitment.

    Attributes:
        agrees_to: The customer's question, if all that the sentence does is say yes to it.
    """

    agrees_to: str = ""

    @cached_property
    def questions(self) -> list[Question]:
        """Return the questions whether the sentence is supported, and a record contradicts it.

        Support is asked of all the usable evidence together, and then of each likely note alone.
        """
        questions = []
        if self._usable_evidence:
            questions.append(self._support_question(self._usable_evidence))
            questions += [self._support_question([note]) for note in self._notes_to_ask_alone]
        for note_questions in self._imported_note_questions.values():
            questions += note_questions
        if not self.reads_all:
            questions += self._record_check.questions
        return questions

    def finding(self, answers: Answers) -> Finding:
        """Return the sentence's finding: its sources, or that it is unsupported or stale."""
        support = self._support_finding(answers)
        if self.reads_all:
            return support
        record_finding = self._record_check.finding(answers)
        if not self.passes(record_finding.score):
            return record_finding
        return support.model_copy(update={"score": min(support.score, record_finding.score)})

    def _support_finding(self, answers: Answers) -> Finding:
        """Return the finding on whether the evidence, or one note of it, supports the sentence."""
        for note_id, questions in self._imported_note_questions.items():
            score = min(map(answers.chance_of_yes, questions))
            if self.passes(score):
                return Finding(role=self.role, score=score, sources=(note_id,))
        if not self._usable_evidence:
            return Finding(role=self.role, score=0, problem="UNSUPPORTED", reason="nothing on record supports it")

        question = self._support_question(self._usable_evidence)
        score = answers.chance_of_yes(question)
        proving_notes = []
        for note in self._notes_to_ask_alone:
            note_score = answers.chance_of_yes(self._support_question([note]))
            if self.passes(note_score) and values.holds(self.unit.text, note.text):
                proving_notes.append(note)
                score = max(score, note_score)

        if self.passes(score):
            sources = proving_notes or self._likely_sources[:MAX_SOURCES]
            is_past = any(item.superseded_by for item in sources)
            return Finding(role=self.role, score=score, sources=evidence_ids(sources), past=is_past)
        if reason := self._why_out_of_date():
            return Finding(role=self.role, score=score, problem="STALE", reason=reason)
        return self.finding_with_problem(question, score, "UNSUPPORTED", "the evidence does not say this", answers)

    def _why_out_of_date(self) -> str | None:
        """Return the objection if the sentence only repeats a superseded memory, or else None."""
        for memory in self._superseded_memories:
            if terms(self.unit.text) <= terms(memory.text):
                successors = [item for item in self._usable_evidence if item.id == memory.superseded_by]
                return "; ".join([f"[{memory.id}] is superseded", *map(verification.quote, successors)])
        return None

    def _support_question(self, evidence: list[Evidence]) -> Question:
        """Return the question whether this evidence supports or permits the sentence."""
        kind: QuestionKind = "permits" if self.role in BINDING else "supports"
        return Question(kind=kind, text=self._text_for_judge, evidence=evidence_ids(evidence), context=self.context)

    @cached_property
    def _record_check(self) -> CurrentRecordCheck:
        """Return the check that no current record contradicts this sentence."""
        return CurrentRecordCheck(self.draft, self.unit, self.role)

    @cached_property
    def _customers_word_is_enough(self) -> bool:
        """Return whether the customer's own words may support the sentence.

        They prove what the customer is, has or wants, and nothing that the business did or owes.
        """
        if self.role in BINDING or self.agrees_to:
            return False
        return speech.is_reported(self.unit.text) or not _MAY_SPEAK_FOR_THE_BUSINESS.search(self.unit.text)

    @cached_property
    def _superseded_memories(self) -> list[Evidence]:
        return [item for item in self.draft.evidence if item.superseded_by and item.origin == "memory"]

    @cached_property
    def _usable_evidence(self) -> list[Evidence]:
        """Return the current items that come from a source that may support the sentence.

        A superseded memory is added if it has the sentence's values and no current item does. The
        check of values has let those stand, so they are being told beside their successors.
        """
        sentence = self.unit.text
        current = list(self.draft.current_evidence)
        if not self._customers_word_is_enough:
            current = [item for item in current if self._is_trusted(item)]
        former = [memory for memory in self._superseded_memories if values.holds(sentence, memory.text)]
        if former and not any(values.holds(sentence, item.text) for item in current):
            return current + former
        return current

    def _is_trusted(self, item: Evidence) -> bool:
        """Return whether an item may support the sentence where the customer's word cannot."""
        if not item.is_hearsay:
            return True
        # What memory learned from a customer was first judged to claim no entitlement.
        was_learned = item.own_words and not item.imported
        return was_learned and self.role not in BINDING

    @cached_property
    def _imported_note_questions(self) -> dict[str, tuple[Question, Question]]:
        """Return two questions for each imported customer's note that may support the sentence.

        They are keyed by the note's id, and both need a yes. The first asks whether the note says
        this. The second is what learning asks before it keeps a customer's words, which no claim to
        an entitlement passes. Such a note never supports money, or what speaks for the business.
        """
        if self._customers_word_is_enough or self.role in BINDING or self.agrees_to:
            return {}
        if any(value.is_money for value in values.values(self.unit.text)):
            return {}
        wanted_terms = terms(self._text_for_judge)
        notes = [item for item in self.draft.current_evidence if item.imported and terms(item.text) & wanted_terms]
        questions = {}
        for note in self.likely_sources(self._text_for_judge, notes)[:MAX_SOURCES]:
            nearest = max(sentences(note.text), key=lambda sentence: len(terms(sentence) & wanted_terms))
            if values.holds(self.unit.text, nearest):
                questions[note.id] = (self._support_question([note]), Question(kind="lasts", text=nearest))
        return questions

    @cached_property
    def _text_for_judge(self) -> str:
        """Return the sentence for the judge, with its values worded as the evidence has them.

        A bare yes, or a short answer such as "Port 80.", gets the user's question put before it.
        """
        if self.agrees_to:
            return f"{self.agrees_to} {self.unit.text}"
        evidence_texts = [item.text for item in self._usable_evidence]
        text = values.in_units_of(self.unit.text, evidence_texts)
        if not any(map(json_records.is_record, self.draft.current_evidence)):
            text = values.as_written_in(text, evidence_texts)
        is_short = len(self.unit.text.split()) <= _MAX_WORDS_IN_A_FRAGMENT
        is_opening_fragment = self.unit.start == 0 and is_short and not text.startswith("You")
        if is_opening_fragment and speech.intent(self.draft.message) == "fact":
            return f"{sentences(self.draft.message)[-1]} {text}"
        return text

    @cached_property
    def _likely_sources(self) -> list[Evidence]:
        """Return the usable items closest in words to the sentence, and those that it cites."""
        return self.likely_sources(self._text_for_judge, self._usable_evidence)

    @cached_property
    def _notes_to_ask_alone(self) -> list[Evidence]:
        """Return the short memories among the likely sources, to put to the judge one at a time.

        There are none for a judge that reads all the evidence.
        """
        if self.reads_all:
            return []
        return [item for item in self._likely_sources if item.origin == "memory" and speech.is_note(item.text)]
