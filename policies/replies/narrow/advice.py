"""The check of advice: does it go against a constraint, or restate a fact with other figures?"""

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
from hindgate.policies.replies.narrow.check import Sentence, ids

_RESTATING_TERMS = 3
_MOST_QUOTED = 3


def is_support(draft: Draft) -> bool:
    """Whether the agent works from records or a company's policy, and not from notes alone."""
    has_a_policy = any(item.origin == "instructions" and len(item.text) > speech.NOTE_CHARS for item in draft.live)
    return has_a_policy or any(map(json_records.is_record, draft.live))


@dataclass(frozen=True)
class Advice(Sentence):
    @cached_property
    def _told(self) -> list[Evidence]:
        """In a support conversation, "I can't log in" is a fault to mend, and no constraint on the advice."""
        origins = ("memory",) if is_support(self.draft) else ("memory", "user")
        live = map(without_questions, self.draft.live)
        return [item for item in live if item.origin in origins and item.status != "proposed"]

    @cached_property
    def _notes(self) -> list[Evidence]:
        return [item for item in self._told if item.origin == "memory" and speech.is_note(item.text)]

    @cached_property
    def _misstated(self) -> str | None:
        """Says so if it restates a fact on record with other figures."""
        text, known = self.unit.text, [item.text for item in self.draft.live]
        facts = [item for item in self._notes if item.kind != "constraint" and not speech.constrains(item.text)]
        for item in (facts[index] for index in closest(text, [item.text for item in facts], 1)):
            restates = len(terms(text) & terms(item.text)) >= _RESTATING_TERMS
            if restates and (value := values.differing(text, item.text, known)):
                return f"{value} is another figure than on record; {verification.says(item)}"
        return None

    @cached_property
    def _constraints(self) -> list[Evidence]:
        """The best-ranked short memory counts even when it is not worded as a rule: "I have two cats"."""
        return [
            item
            for item in self._told
            if item in self._notes[:1] or item.kind in ("constraint", "decision") or speech.constrains(item.text)
        ]

    @cached_property
    def _breaks(self) -> Question:
        return Question(kind="contradicts", text=self.unit.text, evidence=ids(self._constraints), advice=True)

    @cached_property
    def _citations(self) -> list[Question]:
        """Whether each other item that it cites supports it."""
        cited = [item for item in self.draft.live if item.id in self.unit.citations and not self.reads_all]
        others = [id for id in ids(cited) if id not in self._breaks.evidence]
        return [Question(kind="supports", text=self.unit.text, evidence=(id,)) for id in others]

    @cached_property
    def questions(self) -> list[Question]:
        if self._misstated:
            return []
        return [self._breaks, *self._citations] if self._constraints else self._citations

    def finding(self, answers: Answers) -> Finding:
        if self._misstated:
            return Finding(role=self.role, score=0, problem="EXACT_MISMATCH", reason=self._misstated)
        score = 1 - answers.yes(self._breaks) if self._constraints else 1.0
        if not self.passes(score):
            quoted = [] if answers.grounds(self._breaks) else map(verification.says, self._constraints[:_MOST_QUOTED])
            reason = "; ".join(["it goes against a constraint", *quoted])
            return self.failed(self._breaks, score, "BREAKS_CONSTRAINT", reason, answers)
        # Advice cites a constraint that it was checked against and whose own terms it takes up.
        own = terms(self.unit.text) - terms(self.draft.message)
        applied = [item.id for item in self._constraints if item.origin == "memory" and own & terms(item.text)]
        backed = [question.evidence[0] for question in self._citations if self.passes(answers.yes(question))]
        return Finding(role=self.role, score=score, sources=(*applied, *backed))
