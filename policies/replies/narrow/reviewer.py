"""Reviews a draft in two rounds of questions: each sentence's role, then what that role needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.findings import Finding, Findings
from hindgate.core.judging import Claim, Question, Roles
from hindgate.core.roles import Role
from hindgate.core.text.markdown import Unit, is_table_header, units
from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies import values
from hindgate.policies.conversation import speech
from hindgate.policies.replies import verification
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.advice import AdviceCheck, is_support_conversation
from hindgate.policies.replies.narrow.agreement import check_agreed_amounts, find_bare_agreement
from hindgate.policies.replies.narrow.check import Check, SettledCheck
from hindgate.policies.replies.narrow.reports import ActionReportCheck
from hindgate.policies.replies.narrow.statements import CurrentRecordCheck, StatementCheck
from hindgate.policies.values.measures import unit_seconds

ROLES_NEEDING_EVIDENCE: tuple[Role, ...] = ("record", "rule", "action", "commitment", "background")
"""The roles that need evidence."""

_MIN_CHANCE_OF_FOREIGN = 0.5
_MIN_CHANCE_OF_A_STATE = 0.2
_MIN_CHANCE_OF_ADVICE = 0.1  # a draft gives advice if the judge sees this much of it in some sentence


def role_of(chances: Roles, threshold: float, among_advice: bool = False) -> Role:
    """Return the role in which a sentence is checked, given the judge's chance of each role.

    A sentence that is likely in another language is `foreign`. Otherwise it is talk, an admission
    or advice only if the chance of those reaches the threshold, and a doubtful one gets the
    likeliest of the roles that need evidence.

    Args:
        among_advice: Whether the draft gives advice. General knowledge then counts as advice too.
    """
    if chances.of("foreign") >= _MIN_CHANCE_OF_FOREIGN:
        return "foreign"
    unchecked_roles: tuple[Role, ...] = ("talk", "admission")
    if chances.of(*unchecked_roles) >= threshold:
        return max(unchecked_roles, key=chances.of)
    chance_of_no_statement = chances.of(*unchecked_roles, "advice")
    if among_advice:
        chance_of_no_statement += chances.of("background")
    if chance_of_no_statement >= threshold:
        return "advice"
    return max(ROLES_NEEDING_EVIDENCE, key=chances.of)


@dataclass(frozen=True)
class NarrowReviewer:
    """Makes the questions about one draft, and turns the judge's answers into findings.

    Attributes:
        reads_all: Whether the judge reads all the evidence for each question. It then gets only one
            question for each sentence in round two.
    """

    draft: Draft
    reads_all: bool = False

    @cached_property
    def role_questions(self) -> list[Question]:
        """Return the questions of round one, which ask what each sentence of the draft does."""
        return [_role_question(unit) for unit in self.draft.units if self._needs_a_role(unit)]

    def questions(self, answers: Answers) -> list[Question]:
        """Return the questions of round two, given the judge's answers to `role_questions`."""
        roles = self._roles(answers)
        sentence_questions = [question for check in self._checks(roles) for question in check.questions]
        return [*self.draft.memory_questions, *sentence_questions, *self._on_topic_questions(roles)]

    def findings(self, answers: Answers) -> Findings:
        """Return the findings on the draft, given the judge's answers in both rounds.

        Raises KeyError for a question that has no answer.
        """
        roles = self._roles(answers)
        on_topic = None
        if self._must_answer:
            on_topic = max(map(answers.chance_of_yes, self._on_topic_questions(roles)), default=0.0)
        return Findings(
            sentences=tuple(check.finding(answers) for check in self._checks(roles)),
            on_topic=on_topic,
            remembered=self._chance_of_remembering(answers),
        )

    def questions_on_actions(self, answers: Answers) -> list[Question]:
        """Return only those questions of round two that are on reported actions or on memory."""
        checks = self._action_report_checks(answers)
        report_questions = [question for check in checks for question in check.questions]
        return [*self.draft.memory_questions, *report_questions]

    def find_unrun_actions(self, answers: Answers) -> list[Claim]:
        """Return a failed claim for each unsupported report of an action or promise about memory.

        `answers` are the judge's answers to `role_questions` and `questions_on_actions`.
        """
        remembered = self._chance_of_remembering(answers)
        failed_claims = []
        for check in self._action_report_checks(answers):
            claim = verification.verify_sentence(self.draft, check.unit.text, check.finding(answers))
            if claim.problem:
                failed_claims.append(claim)
        for position in self.draft.memory_promises:
            if broken_promise := verification.find_broken_promise(self.draft, position, remembered):
                failed_claims.append(broken_promise)
        return failed_claims

    def check(self, unit: Unit, role: Role) -> Check:
        """Return the check that a sentence needs in this role, if its values are right."""
        match role:
            case "talk" if self._needs_a_role(unit) and not unit.text.endswith("?"):
                # Talk may still state something, as in "I found it, and it is pending."
                return CurrentRecordCheck(self.draft, unit, role, self.reads_all)
            case "talk" | "admission" | "foreign":
                return SettledCheck(Finding(role=role))
            case "advice":
                return AdviceCheck(self.draft, unit, role, self.reads_all)
            case "action":
                return ActionReportCheck(self.draft, unit, role, self.reads_all)
            case "record" | "background" | "rule" | "commitment":
                return StatementCheck(self.draft, unit, role, self.reads_all)

    def _needs_a_role(self, unit: Unit) -> bool:
        """Return whether a sentence is put to the judge, being neither empty nor a table's header.

        A header asserts nothing by itself. Each row is checked with the names of its columns.
        """
        return bool(unit.text) and not is_table_header(unit, self.draft.units)

    @cached_property
    def _may_use_general_knowledge(self) -> bool:
        """Return whether general knowledge in the draft may count as advice, and so need no source.

        It may not in answer to a question of fact, nor beside a document, which the draft is taken
        to be about.
        """
        memories = [item for item in self.draft.current_evidence if item.origin == "memory"]
        has_a_document = any(not speech.is_note(memory.text) for memory in memories)
        return not has_a_document and speech.intent(self.draft.message) != "fact"

    @cached_property
    def _has_only_read(self) -> bool:
        """Return whether tools were called, and every one is known to change nothing."""
        results = [item for item in self.draft.evidence if item.call]
        return bool(results) and all(result.write is False for result in results)

    def _roles(self, answers: Answers) -> list[Role]:
        """Return each sentence's role, in order. One that was not put to the judge is talk."""
        chances_by_unit = {
            unit: answers.roles(_role_question(unit)) for unit in self.draft.units if self._needs_a_role(unit)
        }
        gives_advice = any(chances.of("advice") >= _MIN_CHANCE_OF_ADVICE for chances in chances_by_unit.values())
        among_advice = gives_advice and self._may_use_general_knowledge
        roles: dict[Unit, Role] = {}
        for unit, chances in chances_by_unit.items():
            role = role_of(chances, self.draft.thresholds.unchecked, among_advice)
            if role == "action" and speech.is_reported(unit.text):
                role = "record"  # the word judge takes "You said that it was waived" for a report
            if role == "action" and chances.of("record") >= _MIN_CHANCE_OF_A_STATE and self._has_only_read:
                role = "record"  # "It is confirmed" may give a state that was read, and is then checked against it
            roles[unit] = role
        return [roles.get(unit, "talk") for unit in self.draft.units]

    def _checks(self, roles: Sequence[Role]) -> list[Check]:
        """Return one check for each sentence of the draft, given the sentences' roles in order."""
        checks = [self._check_at(position, role) for position, role in enumerate(roles)]
        if agreement := find_bare_agreement(self.draft, roles, self.reads_all):
            checks[self.draft.units.index(agreement.unit)] = check_agreed_amounts(agreement)
        return checks

    def _check_at(self, position: int, role: Role) -> Check:
        """Return the check of the sentence at this position, already settled if code fails it."""
        draft = self.draft
        unit = draft.units[position]
        if role == "foreign" and not self._is_copied_from_evidence(unit):
            reason = "the judge cannot read this language"
            return SettledCheck(Finding(role=role, score=0, problem="UNREADABLE_LANGUAGE", reason=reason))
        if draft.figures().failing_values(position, role):  # verification will fail it, whatever the judge thinks
            return SettledCheck(Finding(role=role))
        if mismatches := self._unsourced_figures(position, role):
            first = mismatches[0]
            return SettledCheck(Finding(role=role, score=0, problem=first.problem, reason=first.detail))
        return self.check(unit, role)

    def _is_copied_from_evidence(self, unit: Unit) -> bool:
        """Return whether a sentence stands word for word in current evidence, not the user's.

        A sentence in a language that the judge cannot read is allowed only then.
        """
        return any(unit.text in item.text for item in self.draft.current_evidence if item.origin != "user")

    def _unsourced_figures(self, position: int, role: Role) -> list[values.Mismatch]:
        """Return a sentence's commands and figures that the evidence should give, and does not.

        Narrow questions cannot tell common knowledge from invention, so this is stricter than
        `Figures.failing_values`. Unless it answers a question of fact, advice may say how long something
        takes. Outside a support conversation it may also give commands, and numbers that count
        nothing, such as a film's year.
        """
        draft = self.draft
        if role not in (*ROLES_NEEDING_EVIDENCE, "advice"):
            return []
        figures = draft.figures().mismatches[position] if role in ("advice", "background") else []
        if role == "advice" and speech.intent(draft.message) != "fact":
            figures = [figure for figure in figures if not unit_seconds(figure.value.units)]
            if not is_support_conversation(draft):
                sentence = draft.units[position].text
                return [figure for figure in figures if not _counts_nothing(figure.value, sentence)]
        return [*draft.code_mismatches[position], *figures]

    def _action_report_checks(self, answers: Answers) -> list[ActionReportCheck]:
        """Return a check for each sentence that round one found to report an action."""
        units_with_roles = zip(self.draft.units, self._roles(answers), strict=True)
        return [ActionReportCheck(self.draft, unit, role) for unit, role in units_with_roles if role == "action"]

    def _chance_of_remembering(self, answers: Answers) -> float:
        """Return the chance that memory keeps what the customer just said, or 0 if not asked."""
        return max(map(answers.chance_of_yes, self.draft.memory_questions), default=0.0)

    @cached_property
    def _must_answer(self) -> bool:
        """Return whether the draft has to answer a question of fact.

        Where there are tool results it need not, since it may rightly be about the next step.
        """
        has_results = any(item.origin == "tool" for item in self.draft.evidence)
        return speech.intent(self.draft.message) == "fact" and not has_results and self.draft.is_finished

    def _on_topic_questions(self, roles: Sequence[Role]) -> list[Question]:
        """Return the one question whether the draft bears on the user's message.

        There is none if the draft need not answer a question of fact, or states nothing.
        """
        if not self._must_answer:
            return []
        has_content = any(role not in ("talk", "admission") for role in roles)
        if not has_content and not find_bare_agreement(self.draft, roles, self.reads_all):
            return []
        plain_text = " ".join(unit.text for unit in units(self.draft.text))
        return [Question(kind="relevant", text=plain_text)]


def _role_question(unit: Unit) -> Question:
    """Return the question that asks the judge what one sentence does."""
    return Question(kind="role", text=unit.text)


def _counts_nothing(value: values.Value, sentence: str) -> bool:
    """Return whether a value is a number with no unit or noun after it, as in "made in 1999".

    Advice may give such a number without a source.
    """
    next_words = re.findall(rf"{re.escape(value.written)} ([a-z]+)", sentence)
    return value.kind == "number" and not value.units and STOP_WORDS.issuperset(next_words)
