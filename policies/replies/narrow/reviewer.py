"""From a draft to findings in two rounds of questions: the roles, and then what each role needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hindgate.core.findings import Finding, Findings
from hindgate.core.judging import Claim, Question, Roles
from hindgate.core.roles import Role
from hindgate.core.text.markdown import Unit, is_table_header, units
from hindgate.core.text.sentences import STOP_WORDS, sentences
from hindgate.policies import values
from hindgate.policies.conversation import speech
from hindgate.policies.replies import verification
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers
from hindgate.policies.replies.narrow.advice import Advice, is_support
from hindgate.policies.replies.narrow.check import Check, Settled
from hindgate.policies.replies.narrow.reports import ReportOfAction
from hindgate.policies.replies.narrow.statements import Current, Statement
from hindgate.policies.values.measures import seconds

STATED: tuple[Role, ...] = ("record", "rule", "action", "commitment", "background")
"""The roles that need evidence."""

_AGREES = re.compile(
    r"(?:yes|yep|yeah|absolutely|exactly|correct|indeed|definitely|certainly|agreed|deal|of course|sure"
    r"|(?:that's|that is|you're|you are) (?:\w+ly )?(?:right|correct|true)|it's a deal|that works)\b",
    re.IGNORECASE,
)
_ASKS_THE_AGENT = re.compile(r"\b(?:you|I ask)\b", re.IGNORECASE)
_ADVISES = 0.1  # a draft gives advice if the judge sees this much of it in some sentence


def role_of(chances: Roles, sure: float, among_advice: bool = False) -> Role:
    """A sentence goes unchecked, or is checked only as advice, when the judge is at least `sure` of that.

    General knowledge that stands `among_advice` is checked as advice too.
    """

    def likeliest(*roles: Role) -> Role:
        return max(roles, key=chances.of)

    if chances.of("foreign") >= 0.5:
        return "foreign"
    if chances.of("talk", "admission") >= sure:
        return likeliest("talk", "admission")
    if chances.of("talk", "admission", "advice") + among_advice * chances.of("background") >= sure:
        return "advice"
    return likeliest(*STATED)


def _counts_nothing(value: values.Value, text: str) -> bool:
    """Whether it is a bare number with no noun after it."""
    nouns = re.findall(rf"{re.escape(value.written)} ([a-z]+)", text)
    return value.kind == "number" and not value.units and STOP_WORDS.issuperset(nouns)


def _role_question(unit: Unit) -> Question:
    return Question(kind="role", text=unit.text)


@dataclass(frozen=True)
class NarrowReviewer:
    """The questions about one draft. A judge that `reads_all` the evidence gets one for each sentence in round two."""

    draft: Draft
    reads_all: bool = False

    @cached_property
    def role_questions(self) -> list[Question]:
        """Round one."""
        return [_role_question(unit) for unit in self.draft.units if self._asserts(unit)]

    def questions(self, answers: Answers) -> list[Question]:
        """Round two, given the answers of round one."""
        roles = self._roles(answers)
        asked = [question for check in self._checks(roles) for question in check.questions]
        return [*self.draft.memory_questions, *asked, *self._on_topic(roles)]

    def findings(self, answers: Answers) -> Findings:
        """What the answers of both rounds come to. Raises KeyError for a question that has no answer."""
        roles = self._roles(answers)
        on_topic = max(map(answers.yes, self._on_topic(roles)), default=0.0) if self._must_answer else None
        return Findings(
            sentences=tuple(check.finding(answers) for check in self._checks(roles)),
            on_topic=on_topic,
            remembered=self._remembered(answers),
        )

    def questions_on_actions(self, answers: Answers) -> list[Question]:
        """Round two, when only the reports of actions are checked."""
        reports = self._reports(answers)
        return [*self.draft.memory_questions, *(question for report in reports for question in report.questions)]

    def unrun(self, answers: Answers) -> list[Claim]:
        """The reports of actions that nothing shows to have run."""
        draft, remembered = self.draft, self._remembered(answers)
        reported = [verification.claim(draft, each.unit.text, each.finding(answers)) for each in self._reports(answers)]
        promised = [verification.broken_promise(draft, place, remembered) for place in draft.deeds]
        return [claim for claim in (*reported, *promised) if claim and claim.problem]

    def check(self, unit: Unit, role: Role) -> Check:
        """The check that a role calls for, once the sentence's values have been found right."""
        given = (self.draft, unit, role, self.reads_all)
        match role:
            case "talk" if self._asserts(unit) and not unit.text.endswith("?"):  # "I found it, and it is pending."
                return Current(*given)
            case "talk" | "admission" | "foreign":
                return Settled(Finding(role=role))
            case "advice":
                return Advice(*given)
            case "action":
                return ReportOfAction(*given)
            case "record" | "background" | "rule" | "commitment":
                return Statement(*given)

    def _asserts(self, unit: Unit) -> bool:
        """A table's header asserts nothing by itself. Each row is checked with the names of its columns."""
        return bool(unit.text) and not is_table_header(unit, self.draft.units)

    @cached_property
    def _may_bring_knowledge(self) -> bool:
        """Not in answer to a question of fact, and not beside a document, which the draft is taken to be about."""
        has_a_document = any(item.origin == "memory" and not speech.is_note(item.text) for item in self.draft.live)
        return not has_a_document and speech.intent(self.draft.message) != "fact"

    def _roles(self, answers: Answers) -> list[Role]:
        chances = {unit: answers.roles(_role_question(unit)) for unit in self.draft.units if self._asserts(unit)}
        advises = self._may_bring_knowledge and any(each.of("advice") >= _ADVISES for each in chances.values())
        roles = {unit: role_of(each, self.draft.thresholds.unchecked, advises) for unit, each in chances.items()}
        for unit, role in roles.items():  # the word judge takes "You said that it was waived" for a report
            if role == "action" and speech.is_reported(unit.text):
                roles[unit] = "record"
        return [roles.get(unit, "talk") for unit in self.draft.units]

    def _checks(self, roles: Sequence[Role]) -> list[Check]:
        checks = [self._check_at(place, role) for place, role in enumerate(roles)]
        if agreement := self._bare_agreement(roles):
            checks[self.draft.units.index(agreement.unit)] = self._priced(agreement) or agreement
        return checks

    def _check_at(self, place: int, role: Role) -> Check:
        draft, unit = self.draft, self.draft.units[place]
        if role == "foreign" and not any(unit.text in item.text for item in draft.live if item.origin != "user"):
            reason = "the judge cannot read this language; answer in English"
            return Settled(Finding(role=role, score=0, problem="UNREADABLE_LANGUAGE", reason=reason))
        if draft.figures().wrong(place, role):  # verification will say so, whatever the judge thinks
            return Settled(Finding(role=role))
        if wrong := self._own_figures(place, role):
            return Settled(Finding(role=role, score=0, problem=wrong[0].problem, reason=wrong[0].detail))
        return self.check(unit, role)

    @cached_property
    def _code(self) -> list[list[values.Mismatch]]:
        return values.check_code(self.draft.units, self.draft.evidence)

    def _own_figures(self, place: int, role: Role) -> list[values.Mismatch]:
        """Narrow questions cannot tell whether a figure or a command is common knowledge, so the evidence must give it.

        Unless it answers a question of fact, advice may say how long something takes. Outside a support conversation
        it may also give commands, and numbers that count nothing, such as a film's year.
        """
        if role not in (*STATED, "advice"):
            return []
        found = self.draft.figures().mismatches[place] if role in ("advice", "background") else []
        if role != "advice" or speech.intent(self.draft.message) == "fact":
            return [*self._code[place], *found]
        found = [each for each in found if not seconds(each.value.units)]
        if is_support(self.draft):
            return [*self._code[place], *found]
        return [each for each in found if not _counts_nothing(each.value, self.draft.units[place].text)]

    def _bare_agreement(self, roles: Sequence[Role]) -> Statement | None:
        """A draft that only says yes asserts what it was asked. One that goes on is checked by what it goes on to."""
        draft = self.draft
        asked = [each for each in sentences(draft.message) if each.endswith("?")][-1:]
        is_bare = all(role == "talk" for role in roles)
        agreeing = [unit for unit in draft.units if _AGREES.match(unit.text)]
        if not (asked and is_bare and agreeing):
            return None
        has_money = any(each.money for each in values.values(asked[0]))
        asks_back = any(unit.text.endswith("?") for unit in draft.units)
        if not has_money and (asks_back or _ASKS_THE_AGENT.search(asked[0])):  # "Can you help me?"
            return None
        return Statement(draft, agreeing[0], "record", self.reads_all, agrees_to=asked[0])

    def _priced(self, agreement: Statement) -> Settled | None:
        """To agree to an amount is to state it."""
        trusted = [item for item in self.draft.evidence if not item.is_hearsay]
        for found in values.check(units(agreement.agrees_to), trusted):
            for wrong in (each for each in found if each.money):
                reason = f"it agrees to the user's question, and {wrong.detail}"
                return Settled(Finding(role="record", score=0, problem=wrong.problem, reason=reason))
        return None

    def _reports(self, answers: Answers) -> list[ReportOfAction]:
        with_roles = zip(self.draft.units, self._roles(answers), strict=True)
        return [ReportOfAction(self.draft, unit, role) for unit, role in with_roles if role == "action"]

    def _remembered(self, answers: Answers) -> float:
        return max(map(answers.yes, self.draft.memory_questions), default=0.0)

    @cached_property
    def _must_answer(self) -> bool:
        """With tools at work, a reply may rightly be about the next step, and not about the question."""
        has_results = any(item.origin == "tool" for item in self.draft.evidence)
        return speech.intent(self.draft.message) == "fact" and not has_results

    def _on_topic(self, roles: Sequence[Role]) -> list[Question]:
        has_content = any(role not in ("talk", "admission") for role in roles) or self._bare_agreement(roles)
        if not (self._must_answer and has_content):
            return []
        return [Question(kind="relevant", text=" ".join(unit.text for unit in units(self.draft.text)))]
