"""`hindgate init`: drafting a policy file from an agent."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hindgate.app.cli import output

app = Typer()


@app.command()
def init(
    agent: Annotated[str, Argument(metavar="MODULE:NAME", help="An agent from create_agent, or a list of tools.")],
    file: Annotated[Path, Option("--output", help="The file to write. It must not exist.")] = Path("policy.toml"),
    logs: Annotated[Path | None, Option(help="JSON Lines of {id, messages}, on which to try the rules.")] = None,
    prompt: Annotated[Path | None, Option(help="A file with the system prompt, if the agent has none fixed.")] = None,
    read_only: Annotated[list[str] | None, Option(help="A tool that changes nothing. Repeat it for each.")] = None,
    model: Annotated[bool, Option(help="Whether a chat model drafts too: the judge, or else the agent's.")] = True,
) -> None:
    """Draft a policy file from an agent's tools and system prompt. Calls no tool, and overwrites nothing."""
    from hindgate.core import ProviderError
    from hindgate.evals.drafting import run

    try:
        outcome = run(agent, file, logs=logs, prompt=prompt, known_reads=read_only or (), use_model=model)
    except ProviderError:
        output.note("Nothing was written. To draft from names and schemas alone, pass --no-model.")
        raise
    draft = outcome.draft
    for note in draft.left_out:
        output.note(f"Left out: {output.one_line(note)}")
    if not outcome.had_prompt:
        output.note("Found no system prompt to draft rules from. Give it with --prompt FILE.")
    elif model and not outcome.had_model:
        output.note("Found no chat model to draft rules from the prompt. Name one in HINDGATE_JUDGE.")
    rules = sum(not rule.is_a_guess for rule in draft.rules)
    counts = f"tools: {len(draft.tools)}, rules: {rules}, sentences with no rule: {len(draft.uncovered)}"
    output.say(f"Wrote {file} ({counts}). Read it, and accept the suggestions that are right.")
