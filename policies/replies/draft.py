"""A draft with its evidence: its sentences, and the figures in them that code finds wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from hindgate.core.case import Case, Request
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.roles import BINDING, Role
from hindgate.core.text import json_records
from hindgate.core.text.markdown import Unit, contexts, units
from hindgate.policies import values
from hindgate.policies.conversation import language
from hindgate.policies.evidence import authorship
from hindgate.policies.memory import learning
from hindgate.policies.policy import Thresholds
from hindgate.policies.values import Mismatch

_ROLES_WITH_EVERY_VALUE_CHECKED: tuple[Role, ...] = ("record", *BINDING)


class MemoryPromise(NamedTuple):
    """A sentence that says that the agent will remember something, or has forgotten it.

    Attributes:
        remainder: The rest of the sentence, which the evidence must still support. It may be empty.
    """

    kind: learning.Deed
    remainder: str


@dataclass(frozen=True)
class Draft:
    """A reply that the worker wrote, with all that is needed to review it.

    Attributes:
        message: The user's message that it answers.
        raw_evidence: The evidence as the worker saw it.
        request: Says what memory will keep or has removed. With None, a promise to remember is
            checked like any other sentence.
        is_finished: False for the start of a draft that is still being written, which need answer nothing yet.
    """

    text: str
    message: str
    raw_evidence: Sequence[Evidence]
    thresholds: Thresholds
    request: Request | None = None
    is_finished: bool = True

    @classmethod
    def from_case(cls, case: Case, evidence: Sequence[Evidence], thresholds: Thresholds) -> Self:
        """Return the case's current draft, whose text is empty if the worker has written none."""
        return cls(case.draft or "", case.request.message, evidence, thresholds, case.request)

    @cached_property
    def is_not_english(self) -> bool:
        """Return whether the draft is in another language, where the lack of an English word shows nothing."""
        return language.is_not_english(self.text, self.message)

    @cached_property
    def attributed_evidence(self) -> list[Evidence]:
        """Return the evidence, with the model's and customer's words cut out of tool results."""
        return authorship.separate_authors(self.raw_evidence)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """Return the evidence without memories that tell the assistant what to say."""
        return [item for item in self.attributed_evidence if not item.instructs]

    @cached_property
    def current_evidence(self) -> list[Evidence]:
        """Return the evidence that no later memory or tool result has superseded."""
        return [item for item in self.evidence if not item.superseded_by]

    @cached_property
    def memory_promises(self) -> dict[int, MemoryPromise]:
        """Return the sentences such as "I'll remember that", by their position in the draft.

        There are none if this request has run a write, since "I saved it" may then be about that.
        """
        if self.request is None or any(map(_is_write_of_this_request, self.current_evidence)):
            return {}
        promises = {}
        for position, unit in enumerate(units(self.text)):
            if kind_and_remainder := learning.deed(unit.text):
                promises[position] = MemoryPromise(*kind_and_remainder)
        return promises

    @cached_property
    def units(self) -> list[Unit]:
        """Return the sentences, list lines and table rows, with promises about memory cut out.

        A sentence that is only such a promise keeps its position, and has an empty text.
        """
        sentences = list(units(self.text))
        for position, promise in self.memory_promises.items():
            sentences[position] = replace(sentences[position], text=promise.remainder)
        return sentences

    @cached_property
    def contexts(self) -> dict[Unit, tuple[str, ...]]:
        """Return, for each sentence, the lines above it that may name its subject."""
        return contexts(self.units)

    @cached_property
    def memory_questions(self) -> list[Question]:
        """Return a question on each recent sentence of the customer's: will memory keep it?

        There are none unless the draft promises to remember, and learning is on for the request.
        """
        promises_to_remember = any(promise.kind == "remember" for promise in self.memory_promises.values())
        if not (promises_to_remember and self.request and self.request.learns):
            return []
        return learning.lasting_questions(learning.recent_candidates(self.request))

    @cached_property
    def code_mismatches(self) -> list[list[Mismatch]]:
        """Return each sentence's commands and lines of code that the evidence does not give."""
        return values.check_code(self.units, self.evidence)

    @cached_property
    def _figures_cache(self) -> dict[object, "Figures"]:
        return {}

    def figures(self, workings: tuple[str, ...] | None = None, past: frozenset[int] = frozenset()) -> "Figures":
        """Return the check of the draft's amounts, dates and other values. It is cached.

        See `Figures` for `workings` and `past`.
        """
        return self._figures_cache.setdefault((workings, past), Figures(self, workings, past))


def _is_write_of_this_request(item: Evidence) -> bool:
    """Return whether an item is from a call that this request ran, and that may be a write."""
    return item.id.startswith("o") and item.status == "executed" and item.write is not False


@dataclass(frozen=True)
class Figures:
    """Finds the values in a draft, such as amounts and dates, that its evidence does not establish.

    Attributes:
        workings: A reviewer's sums for figures that the evidence lacks, such as "$57 = 45 + 12".
            With None, code searches for such sums itself.
        past: The positions of the sentences that tell of a former value as former.
    """

    draft: Draft
    workings: tuple[str, ...] | None
    past: frozenset[int]

    def failing_values(self, position: int, role: Role) -> list[Mismatch]:
        """Return the wrong values that fail the sentence at this position, given its role.

        Money and contact details count in every role. Other values count only in a sentence that
        states a record or speaks for the business. A report of an action may repeat its write's
        arguments, money apart.
        """
        mismatches = list(self.mismatches[position])
        if role not in _ROLES_WITH_EVERY_VALUE_CHECKED:
            mismatches = [mismatch for mismatch in mismatches if mismatch.matters_anywhere]
        if role == "action":
            # The model's own words prove no fact, but a report may say what it put in a call.
            mismatches = [
                mismatch for mismatch in mismatches if mismatch.money or not self._was_in_a_write(mismatch.written)
            ]
        if role in ("record", "commitment"):
            candidates = self._mismatches_without_questions[position]
            mismatches += [mismatch for mismatch in candidates if not values.identifiers(mismatch.written)]
        if role in BINDING:
            candidates = self._mismatches_without_customer_fields[position]
            mismatches += [mismatch for mismatch in candidates if mismatch.money]
        return mismatches

    @cached_property
    def mismatches(self) -> list[list[Mismatch]]:
        """Return, for each sentence, every value that the evidence does not establish."""
        return self._check_against(self.draft.evidence)

    @cached_property
    def _mismatches_without_questions(self) -> list[list[Mismatch]]:
        """Return each sentence's mismatches when the user's questions do not count as evidence.

        Asking "Is the fee $60?" does not make it $60. The questions still count if there are tool
        results, since such a reply rightly takes up the ids and amounts that it was asked about.
        """
        evidence = self.draft.evidence
        statements = [without_questions(item) for item in evidence]
        if statements == evidence or any(item.origin == "tool" for item in statements):
            return self.mismatches
        return self._check_against(statements)

    @cached_property
    def _mismatches_without_customer_fields(self) -> list[list[Mismatch]]:
        """Return each sentence's mismatches when a customer's words in a record do not count."""
        evidence = self.draft.evidence
        trusted = [item for item in evidence if not item.id.endswith(authorship.CUSTOMERS_PART)]
        if len(trusted) == len(evidence):
            return self.mismatches
        return self._check_against(trusted)

    def _check_against(self, evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
        """Return, for each sentence, its values that this evidence does not establish."""
        return values.check(self.draft.units, evidence, self.workings, self.past)

    def _was_in_a_write(self, text: str) -> bool:
        """Return whether the text is in the arguments of a call that ran and may be a write.

        A report of that write may then repeat the text, though it is only the model's own.
        """
        for item in self.draft.raw_evidence:
            if item.call and item.status == "executed" and item.write is not False:
                arguments = json_records.scalars(item.call.args)
                if any(text in str(argument) for argument in arguments):
                    return True
        return False
