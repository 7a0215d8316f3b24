"""The figures of one reply, and each arm's medians."""

import itertools
import statistics
from collections.abc import Sequence

from hindgate.evals.latency.arms import Piece
from hindgate.evals.latency.server import ModelCall
from hindgate.evals.runner import Row, Summary

BARE = "bare"
_MEDIANS = (
    "first_words_s",
    "last_words_s",
    "first_words_share",
    "times_bare",
    "longest_pause_s",
    "model_calls",
    "prompt_tokens",
    "output_tokens",
)


def of_reply(expected: str, pieces: Sequence[Piece], calls: Sequence[ModelCall]) -> Row:
    """Return the times and costs of one reply. If it is not the `expected` one, `shown` has it, and it has no times."""
    costs = {
        "model_calls": len(calls),
        "prompt_tokens": sum(call.prompt_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
    }
    shown = "".join(piece.text for piece in pieces)
    if shown != expected:
        return {"whole": False, "shown": shown, **costs}
    times = [piece.seconds for piece in pieces]
    return {
        "whole": True,
        "pieces": len(pieces),
        "first_words_s": times[0],
        "last_words_s": times[-1],
        "first_words_share": times[0] / times[-1],
        "longest_pause_s": max((later - earlier for earlier, later in itertools.pairwise(times)), default=0.0),
        **costs,
    }


def of_run(rows: Sequence[Row], arms: Sequence[str]) -> Summary:
    """Return each arm's medians over the replies that it released whole. `failed` tells of any others.

    `times_bare` compares a wait for the last words with the bare agent's in the same round.
    """
    whole_rows = [row for row in rows if row["whole"]]
    bare_seconds = {row["round"]: row["last_words_s"] for row in whole_rows if row["arm"] == BARE}
    compared = [{**row, "times_bare": row["last_words_s"] / bare_seconds[row["round"]]} for row in whole_rows]
    by_arm = {}
    failed = []
    for arm in arms:
        rounds = sum(row["arm"] == arm for row in rows)
        own = [row for row in compared if row["arm"] == arm]
        medians = {name: round(statistics.median(row[name] for row in own), 3) if own else None for name in _MEDIANS}
        by_arm[arm] = {"whole_replies": len(own), **medians}
        if len(own) < rounds:
            failed.append(f"{arm} released {len(own)} of {rounds} replies whole; see `shown` in rows.jsonl")
    return {"arms": by_arm, "failed": failed}
