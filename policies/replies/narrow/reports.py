"""Checks a sentence that reports an action: did a call that succeeded do it?"""

import re
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding
from hindgate.core.judging import Question
from hindgate.policies.replies import action_reports, verification
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.check import SentenceCheck, evidence_ids

_FIRST_PERSON = re.compile(r"\bI\b")


@dataclass(frozen=True)
class ActionReportCheck(SentenceCheck):
    """The check of a sentence that reports an action, such as "I cancelled order A-17"."""

    @cached_property
    def questions(self) -> list[Question]:
        """Return a question for each group of evidence: does it show that the action was done?

        There are none if a group is empty, since the report then fails whatever the judge says.
        """
        if not all(self._evidence_groups):
            return []
        return [
            Question(kind="performed", text=self.unit.text, context=self.context, evidence=evidence_ids(group))
            for group in self._evidence_groups
        ]

    def finding(self, answers: Answers) -> Finding:
        """Return the report's finding: ACTION_NOT_RUN, or the one source that best shows it."""
        reason = "no call that succeeded did this"
        results = [item for item in self.draft.evidence if item.call]
        if results and not results[-1].succeeded:
            reason += f"; {verification.quote(results[-1])}"
        if not self.questions:
            return Finding(role=self.role, score=0, problem="ACTION_NOT_RUN", reason=reason)

        weakest = min(self.questions, key=answers.chance_of_yes)
        score = answers.chance_of_yes(weakest)
        if not self.passes(score):
            return self.finding_with_problem(weakest, score, "ACTION_NOT_RUN", reason, answers)

        newest_first = [item for item in reversed(self.draft.evidence) if item.id in weakest.evidence]
        writes = [item for item in newest_first if item.write]
        candidates = writes or newest_first
        sources = self.likely_sources(self.unit.text, candidates) or candidates
        return Finding(role=self.role, score=score, sources=evidence_ids(sources[:1]))

    @cached_property
    def _evidence_groups(self) -> list[list[Evidence]]:
        """Return the memories and tool results that could show the action, grouped by record.

        Every group must show it, so an empty group fails the report. If none is empty, a judge that
        reads all gets them as a single group.
        """
        evidence = self.draft.evidence
        results = [item for item in evidence if item.call and item.succeeded]
        memories = [item for item in evidence if action_reports.is_history(item)]
        if _FIRST_PERSON.search(self.unit.text) or self.draft.is_not_english:
            # "I did it" needs a write, or a memory of one. A read may support other reports.
            results = [result for result in results if result.write is not False]
            memories = [memory for memory in memories if memory.kind == "outcome"]
        groups = [[*memories, *group] for group in self._group_by_record(results)]
        if self.reads_all and all(groups):
            return [[item for item in evidence if any(item in group for group in groups)]]
        return groups

    def _group_by_record(self, results: list[Evidence]) -> list[list[Evidence]]:
        """Return the tool results that the sentence could be about, a list for each named record.

        If it names none, there is one list: the results on the records that a line above it names,
        or failing that, those of every tool whose latest call succeeded.
        """
        evidence = self.draft.evidence
        if record_ids := action_reports.find_named_records(self.unit.text, evidence):
            return [action_reports.filter_by_records([id], results) for id in record_ids]
        for line in self.context:
            if record_ids := action_reports.find_named_records(line, evidence):
                return [action_reports.filter_by_records(record_ids, results)]
        latest_by_tool = {item.call.name: item for item in evidence if item.call}
        return [[result for result in results if result.call and latest_by_tool[result.call.name].succeeded]]
