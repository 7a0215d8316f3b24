"""The check of a sentence that reports an action: did a call that succeeded do it?"""

import re
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding
from hindgate.core.judging import Question
from hindgate.policies.replies import action_reports, verification
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.check import Sentence, ids

# The agent's own doing needs a call that changed something. Records and history may report the rest.
_FIRST_PERSON = re.compile(r"\bI\b")


@dataclass(frozen=True)
class ReportOfAction(Sentence):
    @cached_property
    def _groups(self) -> list[list[Evidence]]:
        """For each record that the sentence names, the evidence that could show the action. It may be none."""
        text, evidence = self.unit.text, self.draft.evidence
        own_doing = bool(_FIRST_PERSON.search(text))
        made = [item for item in evidence if item.call]
        succeeded = [item for item in made if item.succeeded]
        done = [item for item in succeeded if not (own_doing and item.write is False)]
        history = [
            item for item in evidence if action_reports.is_history(item) and (not own_doing or item.kind == "outcome")
        ]
        if named := action_reports.named_records(text, evidence):
            groups = [action_reports.about([id], done) for id in named]
        elif named := next(filter(None, (action_reports.named_records(line, evidence) for line in self.context)), []):
            groups = [action_reports.about(named, done)]
        else:  # with nothing to say which record is meant, a tool whose latest call failed has not done its work
            latest = {item.call.name: item for item in made if item.call}
            groups = [[item for item in done if item.call and latest[item.call.name] in succeeded]]
        groups = [[*history, *group] for group in groups]
        if self.reads_all and all(groups):
            return [[item for item in evidence if any(item in group for group in groups)]]
        return groups

    @cached_property
    def questions(self) -> list[Question]:
        shown = self._groups if all(self._groups) else []
        return [Question(kind="performed", text=self.unit.text, context=self.context, evidence=ids(g)) for g in shown]

    def finding(self, answers: Answers) -> Finding:
        reason = "no call that succeeded did this"
        last_call = [item for item in self.draft.evidence if item.call][-1:]
        failures = [verification.says(item) for item in last_call if not item.succeeded]
        reason = "; ".join([reason, *failures])
        if not self.questions:
            return Finding(role=self.role, score=0, problem="ACTION_NOT_RUN", reason=reason)
        weakest = min(self.questions, key=answers.yes)
        score = answers.yes(weakest)
        if not self.passes(score):
            return self.failed(weakest, score, "ACTION_NOT_RUN", reason, answers)
        usable = [item for item in reversed(self.draft.evidence) if item.id in weakest.evidence]
        usable = [item for item in usable if item.write] or usable
        sources = self.likely_sources(self.unit.text, usable) or usable
        return Finding(role=self.role, score=score, sources=ids(sources[:1]))
