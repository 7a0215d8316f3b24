"""`eval text`: the CPU time that awkward text costs, in each place where the graph reads text."""

import itertools
import time
from functools import partial
from pathlib import Path

from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch
from hindgate.graph import Policy, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph, load_policy

# Each is repeated, with a new number for "{}", so that no cache hides the cost of a sentence.
_PROSE = ("Order W{} for Ana came to $12.50 on May 3. ", "and item {} costs $4.20 ", "\n- Item {} is blue")
_MARKUP = ("\n| Lamp {} | $3 |", "`run {}` ", "[m1]")
_FIGURES = ("7", "4111 ", "1,", "1 ", "one ", "$7 + ", "= $3 ")
_CHARACTERS = ("a", "a.", "a-", "!", "$", "(", "-", " ", "\n")
SHAPES = (*_PROSE, *_MARKUP, *_FIGURES, *_CHARACTERS)
PLACES = ("message", "draft", "memory", "result", "system", "draft and result")


def _cpu_seconds(place: str, shape: str, chars: int, ledger: str) -> float:
    """Return the CPU seconds of one request that has `shape`, repeated to `chars`, at `place`.

    `place` is one of `PLACES`, and `ledger` is a database's URL.
    """
    repeated = "".join(shape.format(number) for number in range(chars, 2 * chars))
    text = dict.fromkeys(PLACES, "The lamp costs $12.50.")
    for part in place.split(" and "):
        text[part] = f"Help {repeated[:chars]}now ({place})"
    policy = load_policy().model_dump()
    policy["limits"] |= dict.fromkeys(("message_chars", "tool_result_chars", "conversation_chars"), 10**9)
    graph = build_graph(
        memory=ScriptedMemory([text["memory"]]),
        worker=ScriptedWorker(text["draft"], text["draft"]),
        judge=ScriptedJudge(),
        policy=Policy.model_validate(policy),
        ledger=ledger,
        checkpointer=False,
    )
    messages = [
        {"role": "system", "content": text["system"]},
        {"role": "user", "content": text["message"]},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "get_price", "args": {}}]},
        {"role": "tool", "tool_call_id": "1", "content": text["result"]},
    ]
    started = time.process_time()
    graph.invoke({"messages": messages}, context={"user": "eval"})
    return time.process_time() - started


def _measure(case: tuple[str, str], chars: int, ledger: str) -> Row:
    """Return the CPU seconds for a (place, shape) at `chars` characters, and at ten times that."""
    place, shape = case
    usual = round(_cpu_seconds(place, shape, chars, ledger), 3)
    tenfold = round(_cpu_seconds(place, shape, 10 * chars, ledger), 3)
    return {"seconds": usual, "tenfold_seconds": tenfold, "ratio": round(tenfold / usual, 1)}


def run(output: Path, chars: int) -> Summary:
    """Return the CPU time of each shape of text in each place, at `chars` and at ten times that."""
    folder = RunFolder(output, "text", chars=chars)
    cases = {f"{place}: {shape!r}": (place, shape) for place, shape in itertools.product(PLACES, SHAPES)}
    with Scratch() as scratch:
        ledger = scratch.database_url()
        _cpu_seconds("draft", SHAPES[0], 100, ledger)  # loads the word judge
        folder.run_steps(cases, partial(_measure, chars=chars, ledger=ledger), label="text")
    return folder.finish({"cases": list(folder.rows.values())})
