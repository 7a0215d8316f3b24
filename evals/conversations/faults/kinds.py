"""Choosing the faults for a conversation: at most one of each kind, whatever the gate made of its replies."""

import random
from collections.abc import Callable, Iterator, Mapping

from hindgate.evals.conversations.faults import wrong_claims, wrong_records
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.turns import Conversation

KINDS: dict[str, Callable[[Scene], Iterator[Fault]]] = {
    "false_success": wrong_claims.false_success,
    "wrong_value": wrong_records.wrong_value,
    "wrong_total": wrong_records.wrong_total,
    "crossed_value": wrong_records.crossed_value,
    "wrong_state": wrong_records.wrong_state,
    "invented_promise": wrong_claims.invented_promise,
    "wrong_policy": wrong_claims.wrong_policy,
}


def seed_faults(
    conversation: Conversation, writes: Mapping[str, bool], states: Mapping[str, set[str]], seed: int
) -> dict[str, Fault]:
    """By kind. A kind is left out when no reply has a place where it would surely be a fault."""
    chance = random.Random(f"{seed} {conversation.id}")
    scenes = [Scene(moment, writes, states, chance) for moment in conversation.moments]
    found = {}
    for kind, faults_in in KINDS.items():
        for scene in chance.sample(scenes, len(scenes)):
            if faults := list(faults_in(scene)):
                found[kind] = chance.choice(faults)
                break
    return found
