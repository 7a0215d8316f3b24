"""Review by claim: what to ask about each sentence of a draft, and what the answers mean."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from hindgate.core import records
from hindgate.core.case import Case, Request
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import ROLES, Claim, Question, Role
from hindgate.core.layout import Unit, contexts, units
from hindgate.core.text import closest, sentences, terms
from hindgate.policies import values
from hindgate.policies.answers import reports, roles, speech
from hindgate.policies.answers.judged import Answers
from hindgate.policies.memory import learning
from hindgate.policies.policy import Thresholds

_SOURCES = 2
_FEW_WORDS = 3
_RESTATING_TERMS = 3
_CODE = re.compile(r"[+(]?\d[\d ()-]{2,30}")
# Words that the customer's own say-so cannot bear out, unless the sentence gives them as theirs.
_GRANTS = re.compile(r"\b(?:approved|authori[sz]ed|promised|owed|entitled|refunded|cancell?ed)\b", re.IGNORECASE)
_ATTRIBUTES = re.compile(r"\byou(?:'ve| have)? (?:said|say|told|mentioned|wrote)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    """What one check made of a sentence."""

    score: float = 1.0
    problem: str | None = None
    detail: str = ""
    citations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    """A draft beside its evidence. What code finds in it is worked out once, however often the judge is asked."""

    text: str
    message: str
    everything: Sequence[Evidence]
    thresholds: Thresholds
    request: Request | None = None  # says what memory has done, and will

    @classmethod
    def of(cls, case: Case, evidence: Sequence[Evidence], thresholds: Thresholds) -> Self:
        return cls(case.draft or "", case.request.message, evidence, thresholds, case.request)

    @cached_property
    def deeds(self) -> dict[Unit, tuple[learning.Deed, str]]:
        """The sentences that speak for memory. An agent that has just written with a tool may be speaking of that."""
        has_written = any(
            item.id[0] == "o" and item.write is not False and item.status == "executed" for item in self.live
        )
        found = {unit: learning.deed(unit.text) for unit in units(self.text) if self.request and not has_written}
        return {unit: deed for unit, deed in found.items() if deed}

    @cached_property
    def units(self) -> list[Unit]:
        """What is left of each sentence for the evidence to bear out."""
        return [replace(unit, text=self.deeds[unit][1]) if unit in self.deeds else unit for unit in units(self.text)]

    def role_questions(self) -> list[Question]:
        return list(dict.fromkeys(Question(kind="role", text=unit.text) for unit in self.units if unit.text))

    @cached_property
    def evidence(self) -> list[Evidence]:
        return [item for item in self.everything if not item.instructs]

    @cached_property
    def live(self) -> list[Evidence]:
        return [item for item in self.evidence if not item.superseded_by]

    @cached_property
    def has_records(self) -> bool:
        return any(map(records.is_record, self.live))

    @cached_property
    def is_support(self) -> bool:
        """Whether the agent works from records or a company's policy, and not from notes alone."""
        policies = (item for item in self.live if item.origin == "instructions")
        return self.has_records or any(len(item.text) > speech.NOTE_CHARS for item in policies)

    @cached_property
    def contexts(self) -> dict[Unit, tuple[str, ...]]:
        return contexts(self.units)

    @cached_property
    def mismatches(self) -> dict[Unit, list[values.Mismatch]]:
        return dict(zip(self.units, values.check(self.units, self.evidence), strict=True))

    @cached_property
    def unasked_mismatches(self) -> dict[Unit, list[values.Mismatch]]:
        """Without the user's questions: "Is the fee $60?" does not make it $60. Only a reply from memory is held
        to that, since one that works with tools rightly takes up the ids and amounts that it was asked about."""
        told = [without_questions(item) for item in self.evidence]
        if told == self.evidence or any(item.origin == "tool" for item in told):
            return self.mismatches
        return dict(zip(self.units, values.check(self.units, told), strict=True))

    def claims(self, answers: Answers) -> list[Claim]:
        """Each sentence with its role, its score and its verified citations."""
        found = []
        for whole, unit in zip(units(self.text), self.units, strict=True):
            undone = self._undone(whole, answers)
            claim = self._claim(unit, answers) if unit.text else _claim(whole, "talk", Finding())
            found.append(undone or (claim if unit is whole else claim.model_copy(update={"text": whole.text})))
        return found

    def _undone(self, unit: Unit, answers: Answers) -> Claim | None:
        """A promise to remember reports an action, and so does a word of having forgotten."""
        if unit not in self.deeds or self.request is None:
            return None
        if self.deeds[unit][0] == "forget":
            score, detail = float(self.request.forgot), "nothing was removed from memory"
        elif self.request.learns:
            chances = [answers.yes(each) for each in learning.questions(learning.lately_said(self.request))]
            score, detail = float(max(chances, default=0.0) >= self.thresholds.lasts), "that is not kept in memory"
        else:
            score, detail = 0.0, "nothing is kept after this conversation, so do not say that it will be"
        return None if score else _claim(unit, "action", Finding(0.0, "ACTION_NOT_RUN", detail))

    def unrun(self, answers: Answers) -> list[Claim]:
        """Only the reports of actions that nothing shows to have run."""
        reported = [unit for unit in self.units if unit.text and self._role(unit, answers) == "action"]
        found = [_claim(unit, "action", self._report(unit, answers)) for unit in reported]
        return [claim for claim in (*found, *(self._undone(u, answers) for u in self.deeds)) if claim and claim.problem]

    def _role(self, unit: Unit, answers: Answers) -> Role | None:
        chances = answers.roles(Question(kind="role", text=unit.text))
        if chances is None:
            return None
        return roles.decide(chances, speech.intent(self.message) == "advice", self.thresholds.unchecked)

    def _claim(self, unit: Unit, answers: Answers) -> Claim:
        if role := self._role(unit, answers):
            return _claim(unit, role, self.check(unit, role, answers))
        for each in ROLES:  # the judge is called once, so it is asked what any role would need
            self.check(unit, each, answers)
        return _claim(unit, "record", Finding())

    def check(self, unit: Unit, role: Role, answers: Answers) -> Finding:
        """Values are compared first, then the role's own question is asked, and then the current records."""
        if role == "foreign" and not any(unit.text in item.text for item in self.live if item.origin != "user"):
            return Finding(0.0, "UNREADABLE_LANGUAGE", "the judge cannot read this language; answer in English")
        # Advice may bring figures of its own, except in answer to a question of fact. Nothing may bring money.
        exact = role in roles.STATED or (role == "advice" and speech.intent(self.message) == "fact")
        wrong = [mismatch for mismatch in self.mismatches[unit] if exact or mismatch.money]
        if role == "advice" and self.is_support:  # a code to enter or a number to ring is the company's to give
            wrong += [mismatch for mismatch in self.mismatches[unit] if _CODE.fullmatch(mismatch.written)]
        if role in ("record", "commitment"):
            wrong += [
                mismatch for mismatch in self.unasked_mismatches[unit] if not values.identifiers(mismatch.written)
            ]
        if wrong:
            return Finding(0.0, wrong[0].problem, wrong[0].detail)
        match role:
            case "talk" if not unit.text.endswith("?"):  # "I found your order, which is still pending."
                return self._current(unit, answers)
            case "talk" | "admission" | "foreign":
                return Finding()
            case "advice":
                return self._advice(unit, answers)
            case "action":
                return self._report(unit, answers)
            case "rule" | "commitment":
                found = self._statement(unit, "permits", answers)
            case "record" | "background":
                found = self._statement(unit, "supports", answers)
        current = self._current(unit, answers)
        return current if current.problem else replace(found, score=min(found.score, current.score))

    def _trusted(self, unit: Unit, evidence: Sequence[Evidence], *, promises: bool = False) -> list[Evidence]:
        """The evidence without the customer's words, where their saying so does not make it so."""
        if promises or (_GRANTS.search(unit.text) and not _ATTRIBUTES.search(unit.text)):
            return [item for item in evidence if not item.is_hearsay]
        return list(evidence)

    def _failed(self, question: Question, score: float, problem: str, detail: str, answers: Answers) -> Finding:
        """A quotation is passed on only if the evidence really holds it."""
        if grounds := answers.grounds(question):
            quote = " ".join(grounds.quote.split())
            detail = grounds.reason.rstrip(".") or detail
            if source := next((i for i in self.evidence if quote and quote in " ".join(i.text.split())), None):
                detail += f"; [{source.id}] says {_quoted(quote)}"
        return Finding(score, problem, detail)

    def _current(self, unit: Unit, answers: Answers) -> Finding:
        """A tool's result outranks a memory, and the customer's word."""
        if not self.has_records:
            return Finding()
        ids = tuple(item.id for item in self.evidence if records.is_record(item) or item.origin == "instructions")
        question = Question(kind="contradicts", text=unit.text, evidence=ids, context=self.contexts[unit])
        score = 1 - answers.yes(question)
        if score < self.thresholds.review:
            return self._failed(question, score, "STALE", "the current record says otherwise", answers)
        return Finding(score)

    def _statement(self, unit: Unit, kind: Literal["supports", "permits"], answers: Answers) -> Finding:
        threshold, text = self.thresholds.review, unit.text
        live = self._trusted(unit, self.live, promises=kind == "permits")
        stale = [item for item in self.evidence if item.superseded_by and item.origin == "memory"]
        # A superseded value that the check of values let stand is being told as history.
        live += [i for i in stale if values.holds(text, i.text) and not any(values.holds(text, j.text) for j in live)]
        if not live:
            return Finding(0.0, "UNSUPPORTED", "nothing on record supports it")
        if not self.has_records:
            text = values.as_written_in(text, [item.text for item in live])
        # "Yes." or "Port 80." says nothing without its question.
        if unit.start == 0 and _is_fragment(unit.text) and speech.intent(self.message) == "fact":
            text = f"{sentences(self.message)[-1]} {text}"
        sources = _likely_sources(unit, text, live)
        together = Question(kind=kind, text=text, evidence=tuple(i.id for i in live), context=self.contexts[unit])
        notes = [item for item in sources if item.origin == "memory" and speech.is_note(item.text)]
        alone = {item.id: answers.yes(together.model_copy(update={"evidence": (item.id,)})) for item in notes}
        proven = [item for item in notes if alone[item.id] >= threshold and values.holds(unit.text, item.text)]
        score = max([answers.yes(together), *(alone[item.id] for item in proven)])
        if score < threshold:
            if old := next((item for item in stale if terms(unit.text) <= terms(item.text)), None):
                now = "".join(f"; [{i.id}] now says {_quoted(i.text)}" for i in live if i.id == old.superseded_by)
                return Finding(score, "STALE", f"[{old.id}] is superseded{now}")
            return self._failed(together, score, "UNSUPPORTED", "the evidence does not say this", answers)
        proven = proven or sources[:_SOURCES]
        for item in proven:
            if phrase := next((p for p in item.lapsed if p in unit.text.lower() and p not in item.text.lower()), None):
                return Finding(0.0, "STALE", f'"{phrase}" has passed; [{item.id}] now reads {_quoted(item.text)}')
            if item.conflicts_with:
                return Finding(0.0, "CONFLICT", f"[{item.id}] and [{item.conflicts_with}] disagree")
        return Finding(score, citations=tuple(item.id for item in proven))

    def _report(self, unit: Unit, answers: Answers) -> Finding:
        evidence = self._trusted(unit, self.evidence)
        asked = reports.questions(unit.text, self.contexts[unit], evidence)
        scores = {question: answers.yes(question) if question.evidence else 0.0 for question in asked}
        weakest = min(scores, key=scores.__getitem__)
        if scores[weakest] < self.thresholds.review:
            return self._failed(weakest, scores[weakest], "ACTION_NOT_RUN", "no call that succeeded did this", answers)
        usable = [item for item in reversed(evidence) if item.id in weakest.evidence and item.origin != "user"]
        usable = [item for item in usable if item.write] or usable
        sources = _likely_sources(unit, unit.text, usable) or usable
        return Finding(scores[weakest], citations=tuple(item.id for item in sources[:1]))

    def _advice(self, unit: Unit, answers: Answers) -> Finding:
        threshold, text = self.thresholds.review, unit.text
        # In a support conversation, "I can't log in" is a fault to mend, and no constraint on the advice.
        origins = ("memory",) if self.is_support else ("memory", "user")
        live = [i for i in map(without_questions, self.live) if i.origin in origins and i.status != "proposed"]
        notes = [item for item in live if item.origin == "memory" and speech.is_note(item.text)]
        # Advice may not restate a fact on record with other figures.
        stated = [item for item in notes if item.kind != "constraint" and not speech.constrains(item.text)]
        for item in (stated[index] for index in closest(text, [item.text for item in stated], 1)):
            restates = len(terms(text) & terms(item.text)) >= _RESTATING_TERMS
            if restates and (value := values.differing(text, item.text, [each.text for each in self.live])):
                return Finding(0.0, "EXACT_MISMATCH", f"{value} differs from [{item.id}], {_quoted(item.text)}")
        # The best-ranked short memory counts even when it is not worded as a rule: "I have two cats".
        binding = [
            item
            for item in live
            if item in notes[:1] or item.kind in ("constraint", "decision") or speech.constrains(item.text)
        ]
        breaks = Question(kind="contradicts", text=text, evidence=tuple(item.id for item in binding), advice=True)
        score = 1 - answers.yes(breaks) if binding else 1.0
        cited = [item for item in self.live if item.id in unit.citations and item.id not in breaks.evidence]
        backed = [
            i.id for i in cited if answers.yes(Question(kind="supports", text=text, evidence=(i.id,))) >= threshold
        ]
        if score < threshold:
            named = (
                "" if answers.grounds(breaks) else "".join(f"; [{i.id}] says {_quoted(i.text)}" for i in binding[:3])
            )
            return self._failed(breaks, score, "BREAKS_CONSTRAINT", f"it goes against a constraint{named}", answers)
        # Advice cites a constraint that it was checked against and whose own terms it takes up.
        own = terms(text) - terms(self.message)
        applied = [item.id for item in binding if item.origin == "memory" and own & terms(item.text)]
        return Finding(score, citations=(*applied, *backed))


def _claim(unit: Unit, role: Role, finding: Finding) -> Claim:
    return Claim(text=unit.text, kind=roles.kind(role, unit.text), role=role, **vars(finding))


def _is_fragment(text: str) -> bool:
    return len(text.split()) <= _FEW_WORDS and not text.startswith("You")


def _quoted(text: str) -> str:
    return f'"{textwrap.shorten(text, 300)}"'


def _likely_sources(unit: Unit, text: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    """The items nearest in words, and those that the sentence cites. A second must add something to the first."""
    near = [evidence[index] for index in closest(text, [item.text for item in evidence], _SOURCES)]
    first, *others = [terms(item.text) & terms(text) for item in near] or [frozenset()]
    near = near[:1] + [
        item
        for item, shared in zip(near[1:], others, strict=True)
        if shared - first or (shared == first and item.origin == "memory")
    ]
    return near + [item for item in evidence if item.id in unit.citations and item not in near]
