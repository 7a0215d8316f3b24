"""Has a chat model draft rules from the system prompt, and keeps those that code finds usable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.judges.chat.json_model import JsonModel
from hindgate.core.errors import InputError, ProviderError
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import Json, parse
from hindgate.evals.drafting import prompt_sentences, prompts
from hindgate.evals.drafting.agents import Outline
from hindgate.evals.drafting.draft import RuleDraft, ToolDraft, free_name, one_line
from hindgate.evals.drafting.past_calls import PastCall, try_rule
from hindgate.evals.drafting.prompts import RuleAnswer
from hindgate.policies.actions import record_reads
from hindgate.policies.policy import ActionRule


@dataclass
class RuleDrafter:
    """Asks for the rules, and asks once more for those that cannot be used.

    Attributes:
        rules: The rules so far, to which the model's are added.
    """

    outline: Outline
    tools: Mapping[str, ToolDraft]
    past_calls: Sequence[PastCall]
    rules: list[RuleDraft] = field(default_factory=list)

    def add_rules(self, model: Chat) -> list[str]:
        """Add the model's usable rules to `rules`, and return a note on each that was left out."""
        asker = JsonModel(model, prompts.RULES_SCHEMA)
        prompt = prompts.for_rules(self.outline, self.tools, self.past_calls)
        broken = self._add_usable(_ask(asker, prompt))
        if not broken:
            return []
        try:
            mended = _ask(asker, prompts.for_mending(prompt, broken))
        except ProviderError as error:
            return [*map(_note, broken), f"The model could not be asked to mend those: {error}"]
        mended_names = [answer.get("name") for answer in mended]
        given_up = [(answer, problem) for answer, problem in broken if answer.get("name") not in mended_names]
        return [*map(_note, given_up + self._add_usable(mended))]

    def _add_usable(self, answers: Sequence[Json]) -> list[tuple[Json, str]]:
        """Add the usable ones of these rules, and return each of the others with its problem."""
        broken = []
        for answer in answers:
            try:
                draft = self._checked(parse(RuleAnswer, answer, "it is not in the form asked for"))
            except InputError as error:
                broken.append((answer, str(error)))
                continue
            if not any(_check_the_same(draft.rule, other.rule) for other in self.rules):
                self.rules.append(draft)
        return broken

    def _checked(self, answer: RuleAnswer) -> RuleDraft:
        """Return a rule of the model's as a draft. Raises `InputError` with the cause if it is unusable."""
        sentences = prompt_sentences.quoted_by(answer.quote, self.outline.prompt)
        if not sentences:
            raise InputError("its quote is no sentence of the system prompt")
        keys = {
            "name": free_name(one_line(answer.name), self.rules),
            "tools": answer.tools,
            # Its line breaks stay, since one ends a comment in CEL.
            "require": "\n".join(map(one_line, answer.require.strip().splitlines())),
            "otherwise": answer.otherwise,
            "message": one_line(answer.message),
            "instead": one_line(answer.instead) or None,
        }
        rule = parse(ActionRule, keys, "it does not load")
        if rule.require == "true":
            raise InputError("it allows every call")
        self._check_fit(rule)
        trial = try_rule(rule, self.outline, self.tools, self.past_calls)
        if trial.errors and not trial.allowed:
            raise InputError(f"it cannot be evaluated on logged calls: {trial.errors[0][1]}")
        mode = "enforce" if rule.checks_ownership else "monitor"
        return RuleDraft(rule.model_copy(update={"mode": mode}), sentences)

    def _check_fit(self, rule: ActionRule) -> None:
        """Raise `InputError` if a rule names a tool, a record or an argument that is not there."""
        for name in rule.tools:
            if name not in self.tools:
                raise InputError(f"there is no tool {name}")
            if rule.reads("record") and self.tools[name].record is None:
                raise InputError(f"{name} has no record")
        arguments = {argument for name in rule.tools for argument in self.outline.arguments(name)}
        for argument in record_reads.arguments_named_in(rule.require):
            if argument not in arguments:
                raise InputError(f"its tools take no argument {argument}")


def _ask(asker: JsonModel, prompt: list[BaseMessage]) -> list[Json]:
    return run_blocking(asker.ask(prompt, prompts.RulesAnswer.model_validate)).value.rules


def _check_the_same(first: ActionRule, second: ActionRule) -> bool:
    return (first.tools, first.require) == (second.tools, second.require)


def _note(broken: tuple[Json, str]) -> str:
    """Return the note on a rule that was left out, given the rule and its problem."""
    answer, problem = broken
    return f"The rule {answer.get('name', 'with no name')}: {problem}"
