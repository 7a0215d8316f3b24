"""The steps from an agent to its drafted policy file."""

import os
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hindgate.adapters.chat.invocation import Chat
from hindgate.adapters.files.text import read_text
from hindgate.core.errors import InputError
from hindgate.evals.drafting import agents, guesses, model_tools, ownership, prompt_sentences, toml_file
from hindgate.evals.drafting.agents import Outline
from hindgate.evals.drafting.draft import Draft
from hindgate.evals.drafting.model_rules import RuleDrafter
from hindgate.evals.drafting.past_calls import PastCall, try_rule
from hindgate.evals.drafting.past_calls import read as read_past_calls
from hindgate.wiring.policy_file import load_policy


@dataclass(frozen=True)
class Outcome:
    """A draft that has been written, and whether there was a model and a system prompt to draft with."""

    draft: Draft
    had_model: bool
    had_prompt: bool


def run(
    agent: str,
    output: Path,
    *,
    logs: Path | None = None,
    prompt: Path | None = None,
    known_reads: Collection[str] = (),
    use_model: bool = True,
) -> Outcome:
    """Draft a policy for the agent MODULE:NAME, and write it to a new file. No tool is called.

    Args:
        prompt: A file with the system prompt, in place of the agent's own.
        known_reads: The tools that a person has said change nothing.

    Raises:
        InputError: `output` exists, or the agent, the logs or a name in `known_reads` is unusable.
        ProviderError: The model failed. Nothing is written.
    """
    if os.path.lexists(output):
        raise InputError(f"{output} exists, and init overwrites nothing; name another file with --output")
    if not output.parent.is_dir():
        raise InputError(f"there is no folder {output.parent}; make it, or name another file with --output")
    outline = agents.read_agent(agent)
    if unknown := sorted(set(known_reads) - outline.schemas.keys()):
        raise InputError(f"the agent has no tool {unknown[0]}; it has {', '.join(outline.schemas)}")
    if prompt:
        outline = replace(outline, prompt=read_text(prompt))
    past_calls = read_past_calls(logs, outline) if logs else []
    model = agents.choose_model(outline) if use_model else None

    draft = _draft(outline, model, past_calls, known_reads)
    trials = {each.rule.name: try_rule(each.rule, outline, draft.tools, past_calls) for each in draft.rules if logs}
    text = toml_file.as_toml(draft, outline, known_reads, trials)
    _check_it_loads(text)
    with output.open("x", encoding="utf-8") as file:
        file.write(text)
    return Outcome(draft, had_model=model is not None, had_prompt=bool(outline.prompt.strip()))


def _draft(outline: Outline, model: Chat | None, past_calls: Sequence[PastCall], known_reads: Collection[str]) -> Draft:
    """Return the tables and rules for an agent. With no model, the only rules are those of ownership."""
    tools = guesses.guess_tools(outline, past_calls, known_reads)
    left_out: list[str] = []
    if model is not None:
        tools, left_out = model_tools.draft_tools(model, outline, tools, past_calls, known_reads)
    drafter = RuleDrafter(outline, tools, past_calls, ownership.ownership_rules(tools, past_calls))
    if model is not None and outline.prompt.strip():
        left_out += drafter.add_rules(model)
    return Draft(tools, drafter.rules, prompt_sentences.uncovered(outline.prompt, drafter.rules), left_out)


def _check_it_loads(text: str) -> None:
    """Raise `ConfigError` unless the text loads as a policy file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "draft.toml"
        path.write_text(text, encoding="utf-8")
        load_policy(path)
