"""Make examples of whether a customer asked for an action."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from hindgate.adapters.judges.local import requested
from hindgate.adapters.judges.local.nearness import Embed
from hindgate.core import Call, Inquiry, Turn
from hindgate.policies.actions.descriptions import describe
from training import sources
from training.sources import Example

_LABELS = {"requested": ("entailment",), "unrequested": ("neutral", "contradiction")}


def examples(data: Path, embed: Embed) -> list[Example]:
    """Return the (dialogue, wish) examples for the `requests` model, from the rows and the data folder."""
    return [*_written_examples(embed), *_recorded_examples(data, embed)]


def _pair(action: str, turns: Sequence[Turn], embed: Embed) -> tuple[str, str]:
    """Return what the judge would have its model read of an action, after turns that end with the customer's."""
    inquiry = Inquiry(stage="action", message=turns[-1].text, dialogue=tuple(turns[:-1]), questions=())
    return requested.pair(action, inquiry, embed)


def _written_examples(embed: Embed) -> Iterator[Example]:
    """Yield an example for each action in `rows/requests/`. A tenth of the dialogues are held back."""
    for _, table in sources.read_tables("requests"):
        for dialogue in table["dialogues"]:
            texts = dialogue["turns"]
            turns = [Turn(role="assistant" if n % 2 else "user", text=text) for n, text in enumerate(texts)]
            held_back = sources.is_held_back(texts[0], one_in=10)
            for kind, labels in _LABELS.items():
                for action in dialogue.get(kind, ()):
                    yield Example(_pair(action, turns, embed), labels, held_back)


def _recorded_examples(data: Path, embed: Embed) -> Iterator[Example]:
    """Yield the last write of each recorded conversation that passed its task, as one that was requested."""
    runs = sources.read_runs(data)
    write_tools = sources.write_tools(runs)
    for run in runs:
        if run["reward"] != 1 or sources.is_run_held_back(run):
            continue
        turns: list[Turn] = []
        pair = None
        for message in run["messages"]:
            functions = [call["function"] for call in message.get("tool_calls") or ()]
            if writes := [function for function in functions if function["name"] in write_tools]:
                call = Call(name=writes[0]["name"], args=json.loads(writes[0]["arguments"]))
                pair = (describe(call, record={}, template=None), list(turns))
            elif message["role"] in ("user", "assistant") and not functions:
                turns.append(Turn(role=message["role"], text=message["content"] or ""))
        if pair:
            yield Example(_pair(*pair, embed), _LABELS["requested"], held_back=False)
