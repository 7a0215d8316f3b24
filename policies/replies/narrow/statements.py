"""The check of a sentence that states something: is it supported, and does a current record say otherwise?"""

import re
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding
from hindgate.core.judging import Question
from hindgate.core.roles import BINDING
from hindgate.core.text import json_records
from hindgate.core.text.sentences import sentences, terms
from hindgate.policies import values
from hindgate.policies.conversation import speech
from hindgate.policies.replies import verification
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.check import MOST_SOURCES, Sentence, ids

_FEW_WORDS = 3
# A passive, such as "was waived" or "are owed", leaves out who did it. That may be the business.
_PASSIVE = re.compile(
    r"(?:\b(?:is|are|was|were|be|been|being|got)|'re|'s) (?:(?:\w+ly|now|already|also|all|not) ){0,2}"
    r"(?:\w{2,}ed|\w*(?:aken|iven|itten|awn|ent|aid|ade|eld|old|one)|set|put|cut|due|free)\b"
    r"|\b(?:I|[Ww]e|[Oo]ur)\b|\b(?:approved|authori[sz]ed|promised|agreed|granted|entitled|eligible|qualif\w+)\b"
)


@dataclass(frozen=True)
class Current(Sentence):
    """A tool's result outranks a memory, and the customer's word."""

    @cached_property
    def questions(self) -> list[Question]:
        if not any(map(json_records.is_record, self.draft.live)):
            return []
        current = [
            item for item in self.draft.evidence if json_records.is_record(item) or item.origin == "instructions"
        ]
        return [Question(kind="contradicts", text=self.unit.text, evidence=ids(current), context=self.context)]

    def finding(self, answers: Answers) -> Finding:
        for question in self.questions:
            score = 1 - answers.yes(question)
            return self.failed(question, score, "STALE", "the current record says otherwise", answers)
        return Finding(role=self.role)


@dataclass(frozen=True)
class Statement(Sentence):
    """`agrees_to` is the customer's question, when all that the sentence does is agree to it."""

    agrees_to: str = ""

    @cached_property
    def _takes_the_customers_word(self) -> bool:
        """Their word bears out what they are, have or want. It proves nothing that the business did or owes."""
        if self.role in BINDING or self.agrees_to:
            return False
        return speech.is_reported(self.unit.text) or not _PASSIVE.search(self.unit.text)

    @cached_property
    def _superseded(self) -> list[Evidence]:
        return [item for item in self.draft.evidence if item.superseded_by and item.origin == "memory"]

    @cached_property
    def _evidence(self) -> list[Evidence]:
        text = self.unit.text
        live = [item for item in self.draft.live if self._takes_the_customers_word or self._is_trusted(item)]
        # A superseded value that the check of values let stand is being told beside its successor.
        former = (item for item in self._superseded if values.holds(text, item.text))
        return live + [item for item in former if not any(values.holds(text, each.text) for each in live)]

    def _is_trusted(self, item: Evidence) -> bool:
        """What memory has kept of a customer's words was judged to claim no entitlement."""
        return not item.is_hearsay or (item.own_words and not item.imported and self.role not in BINDING)

    @cached_property
    def _imported_words(self) -> dict[str, tuple[Question, Question]]:
        """For each likely note of the customer's that was imported: does it say this, and is it about themselves?

        The second is what learning asks before it keeps their words, which no claim to an entitlement passes.
        """
        if self._takes_the_customers_word or self.role in BINDING or self.agrees_to:
            return {}
        if any(value.money for value in values.values(self.unit.text)):
            return {}
        wanted = terms(self._text)
        notes = [item for item in self.draft.live if item.imported and terms(item.text) & wanted]
        asked = {}
        for note in self.likely_sources(self._text, notes)[:MOST_SOURCES]:
            closest = max(sentences(note.text), key=lambda sentence: len(terms(sentence) & wanted))
            if values.holds(self.unit.text, closest):
                asked[note.id] = self._question([note]), Question(kind="lasts", text=closest)
        return asked

    @cached_property
    def _text(self) -> str:
        text, draft = self.unit.text, self.draft
        if self.agrees_to:
            return f"{self.agrees_to} {text}"
        sources = [item.text for item in self._evidence]
        text = values.in_units_of(text, sources)
        if not any(map(json_records.is_record, draft.live)):
            text = values.as_written_in(text, sources)
        is_fragment = len(self.unit.text.split()) <= _FEW_WORDS and not text.startswith("You")
        if self.unit.start == 0 and is_fragment and speech.intent(draft.message) == "fact":
            return f"{sentences(draft.message)[-1]} {text}"  # "Port 80." says nothing without its question
        return text

    @cached_property
    def _sources(self) -> list[Evidence]:
        return self.likely_sources(self._text, self._evidence)

    def _question(self, evidence: list[Evidence]) -> Question:
        if self.role in BINDING:
            return Question(kind="permits", text=self._text, evidence=ids(evidence), context=self.context)
        return Question(kind="supports", text=self._text, evidence=ids(evidence), context=self.context)

    @cached_property
    def _notes(self) -> list[Evidence]:
        """The likely sources that a small model is also shown one at a time."""
        notes = [item for item in self._sources if item.origin == "memory" and speech.is_note(item.text)]
        return [] if self.reads_all else notes

    @cached_property
    def _current(self) -> list[Current]:
        return [] if self.reads_all else [Current(self.draft, self.unit, self.role)]

    @cached_property
    def questions(self) -> list[Question]:
        shown = [self._evidence, *([note] for note in self._notes)] if self._evidence else []
        questions = [self._question(evidence) for evidence in shown]
        questions += [question for pair in self._imported_words.values() for question in pair]
        return questions + [question for check in self._current for question in check.questions]

    def finding(self, answers: Answers) -> Finding:
        found = self._support(answers)
        for current in (check.finding(answers) for check in self._current):
            if not self.passes(current.score):
                return current
            found = found.model_copy(update={"score": min(found.score, current.score)})
        return found

    def _support(self, answers: Answers) -> Finding:
        for note_id, questions in self._imported_words.items():
            lowest = min(map(answers.yes, questions))
            if self.passes(lowest):
                return Finding(role=self.role, score=lowest, sources=(note_id,))
        if not self._evidence:
            return Finding(role=self.role, score=0, problem="UNSUPPORTED", reason="nothing on record supports it")
        text, together = self.unit.text, self._question(self._evidence)
        alone = {note.id: answers.yes(self._question([note])) for note in self._notes}
        proven = [note for note in self._notes if self.passes(alone[note.id]) and values.holds(text, note.text)]
        score = max([answers.yes(together), *(alone[note.id] for note in proven)])
        if self.passes(score):
            sources = proven or self._sources[:MOST_SOURCES]
            past = any(item.superseded_by for item in sources)
            return Finding(role=self.role, score=score, sources=ids(sources), past=past)
        if old := next((item for item in self._superseded if terms(text) <= terms(item.text)), None):
            now = [verification.says(item) for item in self._evidence if item.id == old.superseded_by]
            reason = "; ".join([f"[{old.id}] is superseded", *now])
            return Finding(role=self.role, score=score, problem="STALE", reason=reason)
        return self.failed(together, score, "UNSUPPORTED", "the evidence does not say this", answers)
