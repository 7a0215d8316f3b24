"""A draft beside its evidence: its sentences, and what code alone can tell of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from hindgate.core.case import Case, Request
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.roles import BINDING, Role
from hindgate.core.text import json_records
from hindgate.core.text.markdown import Unit, contexts, units
from hindgate.policies import values
from hindgate.policies.evidence import authorship
from hindgate.policies.memory import learning
from hindgate.policies.policy import Thresholds
from hindgate.policies.values import Mismatch

_STATES_VALUES: tuple[Role, ...] = ("record", *BINDING)


@dataclass(frozen=True)
class Draft:
    """`given` is the evidence as the worker saw it. Without a `request`, nothing is known of what memory will do."""

    text: str
    message: str
    given: Sequence[Evidence]
    thresholds: Thresholds
    request: Request | None = None

    @classmethod
    def of(cls, case: Case, evidence: Sequence[Evidence], thresholds: Thresholds) -> Self:
        return cls(case.draft or "", case.request.message, evidence, thresholds, case.request)

    @cached_property
    def attributed(self) -> list[Evidence]:
        """The evidence, with no words of the model or the customer left in a tool's result."""
        return authorship.attributed(self.given)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """What may bear a sentence out. A memory that tells the assistant what to say may not."""
        return [item for item in self.attributed if not item.instructs]

    @cached_property
    def live(self) -> list[Evidence]:
        return [item for item in self.evidence if not item.superseded_by]

    @cached_property
    def deeds(self) -> dict[int, tuple[learning.Deed, str]]:
        """By their place, the sentences that say what memory does, each with the rest of its text.

        An agent that has just written with a tool may be speaking of that, so then there are none.
        """
        just_run = (item for item in self.live if item.id[0] == "o" and item.status == "executed")
        if self.request is None or any(item.write is not False for item in just_run):
            return {}
        found = {place: learning.deed(unit.text) for place, unit in enumerate(units(self.text))}
        return {place: deed for place, deed in found.items() if deed}

    @cached_property
    def units(self) -> list[Unit]:
        """What is left of each sentence for the evidence to bear out. That may be nothing."""
        return [
            replace(unit, text=self.deeds[place][1]) if place in self.deeds else unit
            for place, unit in enumerate(units(self.text))
        ]

    @cached_property
    def contexts(self) -> dict[Unit, tuple[str, ...]]:
        return contexts(self.units)

    @cached_property
    def memory_questions(self) -> list[Question]:
        """If the draft promises to remember: will any of the customer's latest sentences be kept?"""
        promises = any(deed == "remember" for deed, _ in self.deeds.values())
        if not (promises and self.request and self.request.learns):
            return []
        return learning.questions(learning.lately_said(self.request))

    @cached_property
    def _figures(self) -> dict[object, "Figures"]:
        return {}

    def figures(self, workings: tuple[str, ...] | None = None, past: frozenset[int] = frozenset()) -> "Figures":
        """The draft's values, checked with a reviewer's workings, or by a search without any. Worked out once."""
        return self._figures.setdefault((workings, past), Figures(self, workings, past))


@dataclass(frozen=True)
class Figures:
    """The values of a draft that its evidence does not establish."""

    draft: Draft
    workings: tuple[str, ...] | None
    past: frozenset[int]

    def _against(self, evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
        return values.check(self.draft.units, evidence, self.workings, self.past)

    @cached_property
    def mismatches(self) -> list[list[Mismatch]]:
        """Of each sentence, whatever its role."""
        return self._against(self.draft.evidence)

    @cached_property
    def _without_questions(self) -> list[list[Mismatch]]:
        """Asking "Is the fee $60?" does not make it $60. Only a reply from memory is held to that, since one that
        works with tools rightly takes up the ids and amounts that it was asked about."""
        evidence = self.draft.evidence
        told = [without_questions(item) for item in evidence]
        if told == evidence or any(item.origin == "tool" for item in told):
            return self.mismatches
        return self._against(told)

    @cached_property
    def _without_customers_fields(self) -> list[list[Mismatch]]:
        evidence = self.draft.evidence
        own = [item for item in evidence if not item.id.endswith(authorship.CUSTOMERS_PART)]
        return self.mismatches if len(own) == len(evidence) else self._against(own)

    def wrong(self, place: int, role: Role) -> list[Mismatch]:
        """The mismatches that count against the sentence at this place, given its role."""
        found = [each for each in self.mismatches[place] if role in _STATES_VALUES or each.matters_anywhere]
        if role == "action":
            found = [each for each in found if each.money or not self._was_sent(each.written)]
        if role in ("record", "commitment"):
            found += [each for each in self._without_questions[place] if not values.identifiers(each.written)]
        if role in BINDING:
            found += [each for each in self._without_customers_fields[place] if each.money]
        return found

    def _was_sent(self, written: str) -> bool:
        """The model's own words prove no fact, but a report may say what it put in a call that succeeded."""
        done = (item.call for item in self.draft.given if item.status == "executed" and item.write is not False)
        return any(written in str(each) for call in done if call for each in json_records.scalars(call.args))
