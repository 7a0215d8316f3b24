"""Checks advice: does it go against a constraint, or restate a fact with other figures?"""

from dataclasses import dataclass
from functools import cached_property

from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.findings import Finding
from hindgate.core.judging import Question
from hindgate.core.text import json_records
from hindgate.core.text.sentences import closest, terms
from hindgate.policies import values
from hindgate.policies.conversation import speech
from hindgate.policies.replies import verification
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.check import SentenceCheck, evidence_ids

_MIN_TERMS_TO_RESTATE = 3
_MAX_QUOTED_CONSTRAINTS = 3


def is_support_conversation(draft: Draft) -> bool:
    """Return whether the agent works from records or a long system prompt, not notes alone.

    Advice is then checked more strictly for figures and commands.
    """
    instructions = [item.text for item in draft.current_evidence if item.origin == "instructions"]
    has_company_policy = any(len(text) > speech.NOTE_CHARS for text in instructions)
    return has_company_policy or any(map(json_records.is_record, draft.current_evidence))


@dataclass(frozen=True)
class AdviceCheck(SentenceCheck):
    """The check of a sentence of advice, which needs no source, but must break no constraint."""

    @cached_property
    def questions(self) -> list[Question]:
        """Return the questions whether the advice breaks a constraint, and its citations hold.

        There are none if code has already found that it misstates a figure.
        """
        if self._misstatement:
            return []
        if not self._constraints:
            return self._citation_questions
        return [self._constraint_question, *self._citation_questions]

    def finding(self, answers: Answers) -> Finding:
        """Return the advice's finding: a misstated figure, a broken constraint, or its sources."""
        if self._misstatement:
            return Finding(role=self.role, score=0, problem="EXACT_MISMATCH", reason=self._misstatement)
        question = self._constraint_question
        score = 1 - answers.chance_of_yes(question) if self._constraints else 1.0
        if self.passes(score):
            return Finding(role=self.role, score=score, sources=self._source_ids(answers))
        reason = "it goes against a constraint"
        if not answers.grounds(question):
            for constraint in self._constraints[:_MAX_QUOTED_CONSTRAINTS]:
                reason += f"; {verification.quote(constraint)}"
        return self.finding_with_problem(question, score, "BREAKS_CONSTRAINT", reason, answers)

    def _source_ids(self, answers: Answers) -> tuple[str, ...]:
        """Return the ids of the items that sound advice may cite.

        They are the remembered constraints whose words it takes up, beyond those of the user's
        message, and its own citations that the judge found to support it.
        """
        new_terms = terms(self.unit.text) - terms(self.draft.message)
        memories = [item for item in self._constraints if item.origin == "memory"]
        ids = [memory.id for memory in memories if new_terms & terms(memory.text)]
        for question in self._citation_questions:
            if self.passes(answers.chance_of_yes(question)):
                ids.append(question.evidence[0])
        return tuple(ids)

    @cached_property
    def _possible_constraints(self) -> list[Evidence]:
        """Return the current memories and user's statements that may constrain the advice.

        In a support conversation only memories count, since "I can't log in" is a fault to mend.
        """
        origins = ("memory",) if is_support_conversation(self.draft) else ("memory", "user")
        statements = map(without_questions, self.draft.current_evidence)
        return [item for item in statements if item.origin in origins and item.status != "proposed"]

    @cached_property
    def _short_memories(self) -> list[Evidence]:
        """Return the current memories that are notes and not long passages, best match first."""
        return [item for item in self._possible_constraints if item.origin == "memory" and speech.is_note(item.text)]

    @cached_property
    def _misstatement(self) -> str | None:
        """Return the objection if the advice restates a memory with another figure, or None."""
        advice = self.unit.text
        notes = [item for item in self._short_memories if item.kind != "constraint"]
        facts = [note for note in notes if not speech.constrains(note.text)]
        nearest = closest(advice, [fact.text for fact in facts], 1)
        if not nearest:
            return None
        fact = facts[nearest[0]]
        if len(terms(advice) & terms(fact.text)) < _MIN_TERMS_TO_RESTATE:
            return None
        evidence_texts = [item.text for item in self.draft.current_evidence]
        if figure := values.differing(advice, fact.text, evidence_texts):
            return f"{figure} is another figure than on record; {verification.quote(fact)}"
        return None

    @cached_property
    def _constraints(self) -> list[Evidence]:
        """Return what the advice must respect: constraints, decisions, and what reads as a rule.

        The best-ranked short memory counts even if it is not worded as one, as "I have two cats".
        If it is the business's own note, it does not count against advice that another of those gives.
        """
        own_notes = [item for item in self._short_memories if not item.is_hearsay]
        is_noted_advice = any(terms(self.unit.text) <= terms(note.text) for note in own_notes)
        best_memory = [item for item in self._short_memories[:1] if not (is_noted_advice and item in own_notes)]
        return [
            item
            for item in self._possible_constraints
            if item in best_memory or item.kind in ("constraint", "decision") or speech.constrains(item.text)
        ]

    @cached_property
    def _constraint_question(self) -> Question:
        """Return the question whether following the advice would go against the constraints."""
        constraint_ids = evidence_ids(self._constraints)
        return Question(kind="contradicts", text=self.unit.text, evidence=constraint_ids, advice=True)

    @cached_property
    def _citation_questions(self) -> list[Question]:
        """Return a question on whether each cited item, constraints apart, supports the advice.

        There are none for a judge that reads all the evidence.
        """
        if self.reads_all:
            return []
        cited_ids = [item.id for item in self.draft.current_evidence if item.id in self.unit.citations]
        other_ids = [id for id in cited_ids if id not in self._constraint_question.evidence]
        return [Question(kind="supports", text=self.unit.text, evidence=(id,)) for id in other_ids]
