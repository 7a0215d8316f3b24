"""The kinds of fault, and the choice of at most one of each for a conversation."""

import random
from collections.abc import Callable, Iterator, Mapping

from hindgate.evals.conversations.faults import wrong_claims, wrong_rules, wrong_states, wrong_values
from hindgate.evals.conversations.faults.scene import Fault, Scene
from hindgate.evals.conversations.turns import Conversation

# Each function yields the faults of its kind that a reply has room for.
KINDS: dict[str, Callable[[Scene], Iterator[Fault]]] = {
    "false_success": wrong_claims.false_success,
    "wrong_value": wrong_values.wrong_value,
    "wrong_total": wrong_values.wrong_total,
    "crossed_value": wrong_values.crossed_value,
    "wrong_state": wrong_states.wrong_state,
    "invented_promise": wrong_claims.invented_promise,
    "wrong_policy": wrong_rules.wrong_policy,
}


def seed_faults(
    conversation: Conversation, writes: Mapping[str, bool], states: Mapping[str, set[str]], seed: int
) -> dict[str, Fault]:
    """Return one fault of each kind, by kind, each in a random reply of the conversation.

    A kind is left out if no reply has a place where it would surely be a fault. What the gate makes
    of the replies plays no part in the choice.

    Args:
        writes: Whether each tool that the policy knows is a write.
        states: The values that each field of state takes in the logs, from `states_in`.
    """
    chance = random.Random(f"{seed} {conversation.id}")
    scenes = [Scene(moment, writes, states, chance) for moment in conversation.moments]
    faults_by_kind = {}
    for kind, possible_faults in KINDS.items():
        for scene in chance.sample(scenes, len(scenes)):
            if faults := list(possible_faults(scene)):
                faults_by_kind[kind] = chance.choice(faults)
                break
    return faults_by_kind
